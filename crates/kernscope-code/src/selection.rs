//! Which parts of a file are wanted, so that the rest need not be unpacked or disassembled.

use crate::{Error, Language, Pattern};

/// Which parts of a file to read. The default is all of them.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// A target such as `sm_80` or `gfx90a`.
    pub arch: Option<String>,
    /// One of the levels that the file holds.
    pub language: Option<Language>,
    /// Lets binaries in which no name matches go without disassembly, which is slow.
    pub kernel: Option<Pattern>,
    /// Leaves all cubins without disassembly. They still give names and resources.
    pub skips_nvdisasm: bool,
}

impl Selection {
    pub(crate) fn admits(&self, language: Language, arch: Option<&str>) -> bool {
        fn bare(arch: &str) -> &str {
            arch.trim_start_matches("compute_").trim_start_matches("sm_")
        }
        let admits_arch = |wanted: &str| {
            let Some(arch) = arch else { return false };
            let is_variant =
                arch.starts_with("sm_") && bare(arch).trim_end_matches(['a', 'f']) == bare(wanted);
            is_variant || bare(arch) == bare(wanted)
        };
        self.language.is_none_or(|wanted| wanted == language)
            && self.arch.as_deref().is_none_or(admits_arch)
    }

    /// The error for a file that has only `targets`, none of which is admitted.
    pub(crate) fn refusal(&self, targets: &[(Language, Option<String>)]) -> Error {
        let language = self.language.map(|language| language.to_string());
        let wanted = language.into_iter().chain(self.arch.clone()).collect::<Vec<_>>().join(" ");
        let mut available: Vec<String> =
            targets.iter().map(|(language, arch)| language.target(arch.as_deref())).collect();
        available.sort_unstable();
        available.dedup();
        Error::NoSuchTarget { wanted, available: available.join(", ") }
    }
}
