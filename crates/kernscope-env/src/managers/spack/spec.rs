//! Versions in Spack's specs: `@=1.2` is exact, `@1.2` is all of 1.2.x, `@1.2:1.4` includes all of
//! 1.4.x, and a comma is a union.

use crate::claim::{Range, RequirementShape};
use crate::versions::spack::{compare, starts_with};

fn term_allows(term: &str, version: &str) -> bool {
    if term.contains('=') {
        return compare(version, term).is_eq();
    }
    let (first, last) = term.split_once(':').unwrap_or((term, term));
    (first.is_empty() || compare(version, first).is_ge())
        && (compare(version, last).is_le() || starts_with(version, last))
}

/// What follows an `@`.
pub(super) fn range(text: &str) -> Result<Range, String> {
    let is_term = |term: &str| !term.is_empty() && term.matches(':').count() < 2;
    if !text.split(',').all(is_term) {
        return Err(format!(
            "expected a version or a range such as `@=1.2` or `@1.2:1.4`, found `@{text}`"
        ));
    }
    let shape = match text {
        _ if !text.contains([',', ':']) && text.contains('=') => RequirementShape::Exact,
        _ if !text.contains([',', ':']) => RequirementShape::Series,
        _ if !text.contains(',') && text.ends_with(':') => RequirementShape::Floor,
        _ => RequirementShape::Capped,
    };
    let version = matches!(shape, RequirementShape::Exact | RequirementShape::Series)
        .then(|| text.trim_start_matches('=').to_owned());
    let terms = text.to_owned();
    let allows = move |version: &str| terms.split(',').any(|term| term_allows(term, version));
    Ok(Range { text: text.to_owned(), shape, version, allows: Box::new(allows) })
}

/// Each package of a spec that has versions, with them. A spec that starts with `@` is `own`'s.
pub(super) fn versioned<'a>(spec: &'a str, own: &'a str) -> Vec<(&'a str, &'a str)> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    let nodes = spec.split(['^', '%']).enumerate().filter_map(|(at, node)| {
        let node = node.trim_start();
        let node = node
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'))
            .map_or(node, |(_, rest)| rest.trim_start());
        // `c,cxx=gcc` names the languages that gcc is to compile.
        let first_word = node.split([' ', '@', '+', '~']).next().unwrap_or_default();
        let name = if at > 0 { first_word.rsplit('=').next()? } else { first_word };
        let name = Some(name)
            .filter(|name| !name.is_empty() && name.chars().all(is_in_name))
            .unwrap_or(own);
        let versions = node.split_once('@')?.1.trim_start();
        let end =
            versions.find(|c: char| !is_in_name(c) && !":,=".contains(c)).unwrap_or(versions.len());
        Some((name.rsplit('.').next()?, &versions[..end]))
    });
    nodes.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_include_the_series_of_their_ends() {
        for (text, allowed, refused) in [
            ("1.2", "1.2 1.2.9", "1.1.9 1.3 1.20"),
            ("=1.2", "1.2", "1.2.0 1.2.1"),
            ("1.2:1.4", "1.2 1.4.99", "1.1 1.5 develop"),
            (":1.2.3,1.3:", "1.0 1.2.3.1 1.3 develop", "1.2.4"),
        ] {
            let range = range(text).unwrap();
            assert!(allowed.split(' ').all(&range.allows), "{text}");
            assert!(!refused.split(' ').any(&range.allows), "{text}");
        }
    }

    #[test]
    fn a_spec_holds_several_packages() {
        let found = versioned(
            "kokkos+cuda @=4.1 cuda_arch=80 %c,cxx=gcc@12 ^mpi ^builtin.cuda@:11.8~dev",
            "",
        );
        assert_eq!(found, [("kokkos", "=4.1"), ("gcc", "12"), ("cuda", ":11.8")]);
        assert_eq!(versioned("@1.2 +x", "own"), [("own", "1.2")]);
    }
}
