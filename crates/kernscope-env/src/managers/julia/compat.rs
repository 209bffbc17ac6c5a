//! The grammar of a `[compat]` entry: specifiers with commas between them, and a comma is a union.

use crate::claim::{Range, RequirementShape};
use crate::dotted;
use crate::pin::{Allowed, Stretch};

type Triple = [u64; 3];
const ENDLESS: Triple = [u64::MAX; 3];

/// One specifier: the versions from `from` up to but without `below`.
#[derive(Debug, Clone, Copy)]
struct Specifier {
    from: Triple,
    below: Triple,
    kind: SpecifierKind,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum SpecifierKind {
    Caret,
    Tilde,
    Equal,
    AtLeast,
    Below,
    Hyphen,
}

fn triple(numbers: &[u64]) -> Triple {
    std::array::from_fn(|at| numbers.get(at).copied().unwrap_or(0))
}

/// The first version that does not start with `prefix`.
fn after(prefix: &[u64]) -> Triple {
    let mut next = triple(prefix);
    next[prefix.len().clamp(1, 3) - 1] += 1;
    next
}

fn numbers(text: &str) -> Option<Vec<u64>> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let parts = text.split('.').map(|part| part.parse::<u32>().ok().map(u64::from));
    parts.collect::<Option<Vec<_>>>().filter(|numbers| numbers.len() <= 3 && dotted::is_plain(text))
}

impl Specifier {
    fn parse(text: &str) -> Option<Self> {
        if let [from, "-", last] = text.split_whitespace().collect::<Vec<_>>()[..] {
            return Some(Specifier {
                from: triple(&numbers(from)?),
                below: after(&numbers(last)?),
                kind: SpecifierKind::Hyphen,
            });
        }
        let operators = [
            (">=", SpecifierKind::AtLeast),
            ("≥", SpecifierKind::AtLeast),
            ("<", SpecifierKind::Below),
            ("=", SpecifierKind::Equal),
            ("~", SpecifierKind::Tilde),
            ("^", SpecifierKind::Caret),
        ];
        let marked =
            operators.iter().find_map(|&(mark, kind)| Some((text.strip_prefix(mark)?, kind)));
        let (version, kind) = marked.unwrap_or((text, SpecifierKind::Caret));
        let may_space = !matches!(kind, SpecifierKind::Caret | SpecifierKind::Tilde);
        let numbers = numbers(if may_space { version.trim_start() } else { version })?;
        let given = triple(&numbers);
        let (from, below) = match kind {
            _ if numbers == [0, 0, 0] => return None,
            SpecifierKind::Caret => (given, after(dotted::caret_prefix(&numbers))),
            SpecifierKind::Tilde => (given, after(&numbers[..numbers.len().min(2)])),
            SpecifierKind::Equal => (given, after(&given)),
            SpecifierKind::AtLeast => (given, ENDLESS),
            SpecifierKind::Below if given == [0; 3] => return None,
            SpecifierKind::Below | SpecifierKind::Hyphen => ([0; 3], given),
        };
        Some(Specifier { from, below, kind })
    }

    fn allows(&self, version: Triple) -> bool {
        self.from <= version && version < self.below
    }
}

pub(super) fn parse(text: &str) -> Result<Range, String> {
    let specifiers = text.split(',').map(|specifier| {
        Specifier::parse(specifier.trim()).ok_or_else(|| {
            format!(
                "Pkg refuses the version specifier `{}`; it knows 1.2, ^1.2, ~1.2, =1.2.3, >= \
                 1.2, < 1.2 and 1.2 - 1.5",
                specifier.trim()
            )
        })
    });
    let specifiers = specifiers.collect::<Result<Vec<_>, _>>()?;
    let version = match specifiers[..] {
        [
            Specifier {
                from,
                kind: SpecifierKind::Caret | SpecifierKind::Tilde | SpecifierKind::Equal,
                ..
            },
        ] => Some(dotted::join(&from)),
        _ => None,
    };
    let shape = shape(&specifiers);
    let allows =
        move |version: &str| specifiers.iter().any(|s| s.allows(triple(&dotted::numbers(version))));
    Ok(Range { text: text.to_owned(), shape, version, allows: Box::new(allows) })
}

fn shape(specifiers: &[Specifier]) -> RequirementShape {
    // `<0.0.1` is the usual way to admit a standard library that has no version.
    let specifiers: Vec<&Specifier> = specifiers
        .iter()
        .filter(|s| s.kind != SpecifierKind::Below || s.below != [0, 0, 1])
        .collect();
    let covering = |version| specifiers.iter().find(|specifier| specifier.allows(version));
    for limit in specifiers.iter().filter(|specifier| specifier.kind == SpecifierKind::Below) {
        if let Some(floor) = covering(limit.below) {
            let meant = (floor.from < limit.below)
                .then(|| format!("{} - {}", dotted::join(&floor.from), last_below(limit.below)));
            return RequirementShape::Union { meant };
        }
    }
    let is_open_end = |specifier: &&&Specifier| covering(specifier.below).is_none();
    let ends: Vec<SpecifierKind> =
        specifiers.iter().filter(is_open_end).map(|specifier| specifier.kind).collect();
    let has = |kind| ends.contains(&kind);
    match specifiers[..] {
        [Specifier { kind: SpecifierKind::Equal, .. }] => RequirementShape::Exact,
        _ if has(SpecifierKind::Equal) || has(SpecifierKind::Below) => RequirementShape::Capped,
        // A range to a whole series, as in `0.7 - 0.9`, is only a short list of carets.
        _ if specifiers
            .iter()
            .filter(is_open_end)
            .any(|s| s.kind == SpecifierKind::Hyphen && !ends_a_series(s.below)) =>
        {
            RequirementShape::Capped
        }
        _ if has(SpecifierKind::Tilde) => RequirementShape::Series,
        _ => RequirementShape::Floor,
    }
}

fn ends_a_series(below: Triple) -> bool {
    matches!(below, [_, 0, 0] | [0, _, 0])
}

/// The upper end of a hyphen range that stops short of `limit`: `1.4` for `1.5.0`.
fn last_below(limit: Triple) -> String {
    let mut numbers = limit[..=limit.iter().rposition(|&number| number > 0).unwrap_or(0)].to_vec();
    numbers.iter_mut().last().into_iter().for_each(|last| *last = last.saturating_sub(1));
    dotted::join(&numbers)
}

/// The entry that allows just what is good.
pub(super) fn write(allowed: &Allowed) -> String {
    let (version, later) = match *allowed {
        Allowed::Written(text) => return text.to_owned(),
        Allowed::Good { version, later } => (version, later),
    };
    let goods = later.iter().enumerate().filter(|(_, stretch)| stretch.good);
    let fixes =
        goods.map(|(at, stretch)| write_stretch(stretch, later.get(at + 1).map(Stretch::first)));
    std::iter::once(format!("={}", plain(version))).chain(fixes).collect::<Vec<_>>().join(", ")
}

/// A compat entry cannot name a build, as in `1.2.3+1`.
fn plain(version: &str) -> String {
    dotted::join(&dotted::numbers(version))
}

/// The shortest specifier that takes in the stretch and leaves out the bad release after it.
fn write_stretch(stretch: &Stretch, bad: Option<&str>) -> String {
    let (first, last) = (plain(stretch.first()), plain(stretch.last()));
    let series = dotted::join(dotted::caret_prefix(&dotted::numbers(&last)));
    let fits = |text: &String| {
        parse(text)
            .is_ok_and(|range| (range.allows)(&last) && !bad.is_some_and(|bad| (range.allows)(bad)))
    };
    let choices = [first.clone(), format!("~{first}"), format!("{first} - {series}")];
    choices.into_iter().find(fits).unwrap_or_else(|| format!("{first} - {last}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes() {
        let union = |meant: &str| RequirementShape::Union { meant: Some(meant.to_owned()) };
        for (text, shape) in [
            ("0.16.4", RequirementShape::Floor),
            ("<0.0.1, 1", RequirementShape::Floor),
            ("0.7 - 0.9", RequirementShape::Floor),
            ("~1.2.3", RequirementShape::Series),
            ("=0.16.4", RequirementShape::Exact),
            ("=5.8.5, 5.9.1, 6", RequirementShape::Capped),
            ("<0.16.5, >=0.16.8", RequirementShape::Capped),
            ("0.16 - 0.16.4", RequirementShape::Capped),
            (">=1.2, <1.5", union("1.2.0 - 1.4")),
            ("0.16, <0.16.5", union("0.16.0 - 0.16.4")),
        ] {
            assert_eq!(parse(text).unwrap().shape, shape, "{text}");
        }
    }

    #[test]
    fn a_written_entry_leaves_out_every_bad_release() {
        let stretch = |good, versions: &str| Stretch {
            good,
            versions: versions.split(' ').map(str::to_owned).collect(),
        };
        let later = [
            stretch(false, "5.8.4"),
            stretch(true, "5.8.5"),
            stretch(false, "5.9.0"),
            stretch(true, "5.9.1 5.9.2"),
            stretch(false, "5.9.3"),
            stretch(true, "5.9.4 6.0.0"),
        ];
        let written = write(&Allowed::Good { version: "5.8.3+1", later: &later });
        assert_eq!(written, "=5.8.3, ~5.8.5, 5.9.1 - 5.9.2, 5.9.4 - 6");
    }
}
