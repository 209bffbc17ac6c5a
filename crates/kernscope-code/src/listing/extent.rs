//! How much room a type takes, given that of its parts.

/// Size and alignment, in bytes.
#[derive(Clone, Copy)]
pub struct TypeLayout {
    pub size: u64,
    pub alignment: u64,
}

impl TypeLayout {
    pub fn scalar(size: u64) -> Self {
        TypeLayout { size, alignment: size.max(1) }
    }

    pub fn times(self, count: u64) -> Option<Self> {
        Some(TypeLayout { size: self.size.checked_mul(count)?, ..self })
    }

    pub fn vector(self, lanes: u64) -> Option<Self> {
        Some(TypeLayout::scalar(self.times(lanes)?.size.checked_next_power_of_two()?))
    }

    /// Members one after another, each aligned. The end is not padded.
    pub fn sequence(members: impl IntoIterator<Item = Option<TypeLayout>>) -> Option<Self> {
        members.into_iter().try_fold(TypeLayout::scalar(0), |whole, member| {
            let TypeLayout { size, alignment } = member?;
            let size = whole.size.checked_next_multiple_of(alignment)?.checked_add(size)?;
            Some(TypeLayout { size, alignment: whole.alignment.max(alignment) })
        })
    }

    pub fn padded(self) -> Option<Self> {
        Some(TypeLayout { size: self.size.checked_next_multiple_of(self.alignment)?, ..self })
    }
}
