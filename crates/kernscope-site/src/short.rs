//! The shortest readable names that still tell a set of kernels apart.
//!
//! Each name starts as its last identifier. Where two agree, the first part in which they differ
//! comes back (scope, then template arguments, then parameters), itself shortened in the same way.

use std::collections::HashMap;

/// Past this nesting, an argument that differs is shown whole.
const MAX_DEPTH: usize = 24;

/// A short name for each demangled name in `full`. Equal names give equal results, and different
/// names never do. Text that is no C++ or Rust name stays as it is.
pub fn short_names(full: &[&str]) -> Vec<String> {
    shorten(full, 0)
}

fn shorten(full: &[&str], depth: usize) -> Vec<String> {
    if depth > MAX_DEPTH {
        return full.iter().map(|&text| text.to_owned()).collect();
    }
    let copies = partition(0..full.len(), |at| full[at]);
    let distinct: Vec<&str> = copies.iter().map(|places| full[places[0]]).collect();
    let names: Vec<NameParts> =
        distinct.iter().map(|text| NameParts::parse(text, depth == 0)).collect();
    let mut short = vec![String::new(); names.len()];
    for namesakes in partition(0..names.len(), |at| &names[at].base) {
        let group: Vec<&NameParts> = namesakes.iter().map(|&at| &names[at]).collect();
        for (at, text) in namesakes.into_iter().zip(tell_apart(&group, depth)) {
            short[at] = text;
        }
    }
    restore_clashes(&mut short, &distinct);
    let mut result = vec![String::new(); full.len()];
    for (places, text) in copies.iter().zip(&short) {
        places.iter().for_each(|&at| result[at].clone_from(text));
    }
    result
}

/// Groups `members` by `key`, in order of first appearance.
fn partition<Key: std::hash::Hash + Eq>(
    members: impl IntoIterator<Item = usize>,
    key: impl Fn(usize) -> Key,
) -> Vec<Vec<usize>> {
    let mut index = HashMap::new();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for member in members {
        let at = *index.entry(key(member)).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(member);
    }
    groups
}

/// Gives back the full name wherever two short ones agree. Full names all differ.
fn restore_clashes(short: &mut [String], full: &[&str]) {
    loop {
        let groups = partition(0..short.len(), |at| short[at].as_str());
        let clashing: Vec<usize> =
            groups.into_iter().filter(|group| group.len() > 1).flatten().collect();
        if clashing.is_empty() {
            return;
        }
        clashing.into_iter().for_each(|at| full[at].clone_into(&mut short[at]));
    }
}

/// The parts of a name that can be shown, in the order in which they are tried.
#[derive(Clone, Copy, PartialEq)]
enum NamePart {
    Scope,
    Argument(usize),
    Parameter(usize),
    Suffix,
}

fn tell_apart(group: &[&NameParts], depth: usize) -> Vec<String> {
    let most = |length: fn(&NameParts) -> usize| group.iter().map(|name| length(name)).max();
    let parts = std::iter::once(NamePart::Scope)
        .chain((0..most(|name| name.arguments.len()).unwrap_or(0)).map(NamePart::Argument))
        .chain((0..most(|name| name.parameters.len()).unwrap_or(0)).map(NamePart::Parameter))
        .chain([NamePart::Suffix]);
    let mut shown: Vec<Vec<(NamePart, String)>> = vec![Vec::new(); group.len()];
    let mut alike = vec![(0..group.len()).collect::<Vec<_>>()];
    for part in parts {
        for members in std::mem::take(&mut alike) {
            let classes = partition(members.iter().copied(), |at| group[at].part(part));
            if classes.len() > 1 || part == NamePart::Scope && group[0].needs_scope {
                let texts: Vec<&str> = members.iter().map(|&at| group[at].part(part)).collect();
                let depth = if part == NamePart::Suffix { MAX_DEPTH } else { depth };
                for (&at, text) in members.iter().zip(shorten(&texts, depth + 1)) {
                    shown[at].extend((!text.is_empty()).then_some((part, text)));
                }
            }
            alike.extend(classes.into_iter().filter(|class| class.len() > 1));
        }
    }
    group.iter().zip(&shown).map(|(name, shown)| name.render(shown)).collect()
}

/// `scope::base<arguments>(parameters) suffix`, with any return type gone.
#[derive(Default)]
struct NameParts<'a> {
    scope: &'a str,
    base: String,
    /// Whether the base says nothing alone, as with a lambda.
    needs_scope: bool,
    arguments: Vec<&'a str>,
    parameters: Vec<&'a str>,
    suffix: &'a str,
}

impl<'a> NameParts<'a> {
    fn parse(text: &'a str, is_outermost: bool) -> Self {
        Self::parse_cpp(text, is_outermost)
            .unwrap_or_else(|| NameParts { base: text.to_owned(), ..NameParts::default() })
    }

    fn parse_cpp(text: &'a str, is_outermost: bool) -> Option<Self> {
        let text = text.strip_prefix("void ").filter(|rest| !rest.starts_with('(')).unwrap_or(text);
        let pieces = pieces(text)?;
        let words: Vec<&[NamePiece]> = pieces.split(|piece| piece.text == " ").collect();
        let is_function = |word: &&[NamePiece]| word.iter().skip(1).any(|piece| piece.opens('('));
        let word = match words.iter().copied().rfind(is_function) {
            Some(function) => function,
            None if words.len() > 1 && is_outermost => return None,
            None if pieces.len() == 1 => &pieces,
            // `unsigned int` and `float const*` have nothing to drop.
            None => words.iter().copied().find(|word| word.len() > 1)?,
        };
        let start = word.first()?.start;
        let mut path: Vec<&[NamePiece]> = word.split(|piece| piece.text == "::").collect();
        let mut last = path.pop()?;
        let is_call = last.first()?.text == "operator()";
        if is_call && path.last().and_then(|outer| lambda_label(outer.first()?.text)).is_some() {
            last = path.pop()?;
        }
        let (head, rest) = last.split_first()?;
        let lambda = lambda_label(head.text);
        if lambda.is_none() && (head.opens('(') || head.opens('<') || head.opens('[')) {
            return None;
        }
        let list = |bracket| rest.iter().find(|piece| piece.opens(bracket)).map(NamePiece::items);
        let end = rest.iter().rfind(|piece| piece.opens('<') || piece.opens('(')).unwrap_or(head);
        Some(NameParts {
            scope: text[start..head.start].trim_end_matches("::"),
            needs_scope: lambda.is_some() || head.text.starts_with("operator"),
            base: lambda.unwrap_or_else(|| head.text.to_owned()),
            arguments: list('<').unwrap_or_default(),
            parameters: list('(').unwrap_or_default(),
            suffix: &text[end.start + end.text.len()..],
        })
    }

    fn part(&self, part: NamePart) -> &'a str {
        match part {
            NamePart::Scope => self.scope,
            NamePart::Argument(at) => self.arguments.get(at).unwrap_or(&""),
            NamePart::Parameter(at) => self.parameters.get(at).unwrap_or(&""),
            NamePart::Suffix => self.suffix,
        }
    }

    fn render(&self, shown: &[(NamePart, String)]) -> String {
        let (mut scope, mut suffix) = (String::new(), "");
        let (mut arguments, mut parameters) = (Vec::new(), Vec::new());
        for (part, text) in shown {
            match *part {
                NamePart::Scope => scope = format!("{text}::"),
                NamePart::Argument(at) => arguments.push((at, text.as_str())),
                NamePart::Parameter(at) => parameters.push((at, text.as_str())),
                NamePart::Suffix => suffix = text,
            }
        }
        let arguments = elided('<', &arguments, self.arguments.len(), '>');
        let parameters = elided('(', &parameters, self.parameters.len(), ')');
        format!("{scope}{}{arguments}{parameters}{suffix}", self.base)
    }
}

/// A list of `length` items with an ellipsis for each run that is not shown.
fn elided(open: char, shown: &[(usize, &str)], length: usize, close: char) -> String {
    let (mut items, mut next) = (Vec::new(), 0);
    for &(at, text) in shown {
        items.extend((at > next).then_some("…").into_iter().chain([text]));
        next = at + 1;
    }
    items.extend((next < length).then_some("…"));
    if shown.is_empty() { String::new() } else { format!("{open}{}{close}", items.join(", ")) }
}

/// A lambda's name without its parameters, in any demangler's spelling.
fn lambda_label(text: &str) -> Option<String> {
    if text.starts_with("{lambda") {
        return Some(format!("{{lambda{}", &text[text.rfind('#').unwrap_or(text.len() - 1)..]));
    }
    let forms = ["'lambda", "<lambda", "[lambda", "$_", "{{closure", "{closure", "{unnamed"];
    forms.iter().any(|form| text.starts_with(form)).then(|| text.to_owned())
}

/// A run of plain text, a separator (` `, `,` or `::`), or a bracket with all that it holds.
struct NamePiece<'a> {
    start: usize,
    text: &'a str,
}

impl<'a> NamePiece<'a> {
    fn opens(&self, bracket: char) -> bool {
        self.text.starts_with(bracket)
    }

    /// What stands between a bracket's commas.
    fn items(&self) -> Vec<&'a str> {
        let inside = &self.text[1..self.text.len() - 1];
        let pieces = pieces(inside).unwrap_or_default();
        let ends = pieces.iter().filter(|piece| piece.text == ",").map(|piece| piece.start);
        let mut start = 0;
        let item = |end| inside[std::mem::replace(&mut start, end + 1)..end].trim();
        ends.chain([inside.len()]).map(item).collect()
    }
}

/// Splits `text` outside all brackets, unless they do not balance.
fn pieces(text: &str) -> Option<Vec<NamePiece<'_>>> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let rest = &text[start..];
        let length = match rest.as_bytes()[0] {
            b'<' | b'(' | b'[' | b'{' => bracket_length(rest)?,
            b' ' if rest.starts_with(" const::") => " const".len(),
            b' ' | b',' => 1,
            b':' => 1 + usize::from(rest.starts_with("::")),
            _ => operator_length(rest.as_bytes())
                .or_else(|| rest.find(['<', '(', '[', '{', ' ', ',', ':']))
                .unwrap_or(rest.len()),
        };
        pieces.push(NamePiece { start, text: &rest[..length] });
        start += length;
    }
    Some(pieces)
}

fn operator_length(text: &[u8]) -> Option<usize> {
    let symbol = text.strip_prefix(b"operator")?;
    let length = match symbol {
        [b'(', b')', ..] | [b'[', b']', ..] => 2,
        [b' ', rest @ ..] => 1 + rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count(),
        _ => symbol.iter().take_while(|byte| b"<>=!+-*/%&|^~,".contains(byte)).count(),
    };
    (length > 0).then_some("operator".len() + length)
}

fn bracket_length(text: &str) -> Option<usize> {
    let (bytes, mut open, mut at) = (text.as_bytes(), Vec::new(), 0);
    loop {
        match *bytes.get(at)? {
            bracket @ (b'<' | b'(' | b'[' | b'{') => open.push(bracket),
            // Anywhere else, `>` compares; and a `<` left open inside other brackets did too.
            b'>' if open.last() == Some(&b'<') => drop(open.pop()),
            b')' | b']' | b'}' => while open.pop()? == b'<' {},
            b'o' => at += operator_length(&bytes[at..]).map_or(0, |length| length - 1),
            _ => {}
        }
        at += 1;
        if open.is_empty() {
            return Some(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[track_caller]
    fn check(cases: &[(&str, &str)]) {
        let (full, short): (Vec<&str>, Vec<&str>) = cases.iter().copied().unzip();
        assert_eq!(short_names(&full), short);
    }

    #[test]
    fn drops_all_that_is_not_needed() {
        check(&[
            ("void grid::sweep<float, 1>(grid::View<float, 2>)", "sweep"),
            ("(anonymous namespace)::clamp(float*, int)", "clamp"),
            ("std::enable_if<(2>1), unsigned int>::type at::fill<4>(int)", "fill"),
            ("void grid::sweep<float, 1>(grid::View<float, 2>)", "sweep"),
            ("heat::step", "step"),
        ]);
    }

    #[test]
    fn brings_back_only_what_differs() {
        check(&[
            ("x::a::copy(int)", "a::copy"),
            ("x::b::copy(int)", "b::copy"),
            ("void k<4, ns::Add<float>, true>(int)", "k<…, Add<float>, …>"),
            ("void k<4, ns::Add<unsigned int>, true>(int)", "k<…, Add<unsigned int>, …>"),
            ("void k<4, ns::Mul<float>, true>(int)", "k<…, Mul, …>"),
            ("scale(float const*, int)", "scale(float const*, …)"),
            ("scale(double*, int)", "scale(double*, …)"),
            ("step()", "step"),
            ("step() [clone .cold]", "step [clone .cold]"),
        ]);
    }

    #[test]
    fn keeps_lambdas_recognisable() {
        check(&[
            ("main::{lambda(int)#1}::operator()(int) const", "main::{lambda#1}"),
            ("app::Flux::operator()(int) const", "Flux::operator()"),
            ("void each<a::run(int) const::{lambda(int)#1}>(int)", "each<run::{lambda#1}>"),
            ("void each<void b::go<int>(int)::{lambda(int)#2}>(int)", "each<go::{lambda#2}>"),
            ("heat::step::{{closure}}", "step::{{closure}}"),
        ]);
    }

    #[test]
    fn leaves_other_text_alone() {
        let texts =
            ["", "3d flux", "Memcpy HtoD (Pageable -> Device)", "a<b", "[CUDA memset]", "Δt"];
        assert_eq!(short_names(&texts), texts);
    }

    #[test]
    fn different_names_never_meet() {
        let bits = ["a", "b", "::", "<", ">", "(", ")", ", ", " ", "{lambda()#1}", "operator", "é"];
        let mut state = 1u64;
        let mut next = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            bits[(state >> 33) as usize % bits.len()]
        };
        let names: Vec<String> =
            (0..10_000).map(|n| (0..n % 9).map(|_| next()).collect()).collect();
        let full: Vec<&str> = names.iter().map(String::as_str).collect();
        let short = short_names(&full);
        let pairs: HashSet<_> = full.iter().zip(&short).collect();
        assert_eq!(pairs.len(), full.iter().collect::<HashSet<_>>().len());
        assert_eq!(pairs.len(), short.iter().collect::<HashSet<_>>().len());
    }

    #[test]
    fn handles_enormous_names() {
        let deep = |leaf| format!("f<{}{leaf}{}>()", "A<".repeat(170_000), ">".repeat(170_000));
        let wide = |last| format!("g<{}{last}>()", "int, ".repeat(100_000));
        let short = short_names(&[&deep("x"), &deep("y"), &wide("1"), &wide("2")]);
        assert_ne!(short[0], short[1]);
        assert_eq!(short[2..], ["g<…, 1>", "g<…, 2>"]);
    }
}
