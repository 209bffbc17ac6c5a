//! Tells the kernels that Kokkos has named from those that their authors have.

use crate::demangle::demangle_type;

/// The readable name of an unlabelled kernel; `None` for a label.
///
/// Kokkos names an unlabelled kernel `Functor` or `Functor/Tag`: mangled up to 4.4, then readable.
pub fn kokkos_functor(label: &str) -> Option<String> {
    if label.contains("<lambda(") || label.contains("(lambda at ") {
        return Some(label.to_owned());
    }
    // gcc marks the name of a type that is local to its file with a star.
    let demangled =
        label.split('/').map(|part| demangle_type(part.strip_prefix('*').unwrap_or(part)));
    let is_template = label.ends_with('>')
        && label
            .split_once('<')
            .is_some_and(|(name, _)| name.contains("::") && !name.contains(' '));
    demangled
        .collect::<Option<Vec<_>>>()
        .map(|parts| parts.join("/"))
        .or_else(|| is_template.then(|| label.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_functor_types_are_demangled() {
        assert_eq!(kokkos_functor("6Smooth/N6Smooth4PassE").unwrap(), "Smooth/Smooth::Pass");
        for label in ["i", "d", "flux x/y", "x < y > z", "Kokkos::ViewFill-1D", ""] {
            assert_eq!(kokkos_functor(label), None, "{label}");
        }
    }
}
