//! The text by which a user names kernels.

use kernscope_site::wildcard;

/// A kernel's name or symbol, or a part of one, in which `*` stands for any text.
#[derive(Debug, Clone)]
pub struct Pattern(String);

impl Pattern {
    /// The pattern that `text` spells.
    pub fn new(text: impl Into<String>) -> Self {
        Pattern(text.into())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the pattern occurs in `text`.
    pub(crate) fn occurs_in(&self, text: &str) -> bool {
        wildcard::occurs_in(&self.0, text)
    }

    /// Whether the pattern could select a function called `name`, in full or by its short name.
    pub(crate) fn could_name(&self, name: &str) -> bool {
        self.0.split(|c: char| !c.is_ascii_alphanumeric()).all(|word| name.contains(word))
    }
}
