//! One thing to fix, in words whose figures the command has yet to format.

use kernscope_site::Site;

/// One thing to fix.
#[derive(Debug, Clone)]
pub struct Finding {
    /// The rule's name in JSON.
    pub rule: &'static str,
    /// The most of the run's time that a fix could save.
    pub gain_ns: u64,
    /// Where to look.
    pub site: Site,
    /// The evidence, with a `{}` for each of `details`.
    pub sentence: &'static str,
    /// What goes into the sentence.
    pub details: Vec<FindingPart>,
    /// What to try.
    pub advice: &'static str,
}

impl Finding {
    /// Its own site, and any other that its sentence names.
    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        let others = self.details.iter().filter_map(|detail| match detail {
            FindingPart::AtOtherSite(site) => Some(site),
            _ => None,
        });
        std::iter::once(&self.site).chain(others)
    }
}

/// A figure or a name in a finding's sentence.
#[derive(Debug, Clone)]
pub enum FindingPart {
    /// Nanoseconds.
    Time(u64),
    /// A whole number.
    Count(u64),
    /// A size.
    Bytes(u64),
    /// A kernel, call or function.
    Name(String),
    /// The words ` at SITE` for the finding's site, or nothing if that is not known.
    AtSite,
    /// The same for another site.
    AtOtherSite(Site),
}
