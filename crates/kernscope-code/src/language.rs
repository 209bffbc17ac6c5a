//! The kinds of code that are read.

use std::fmt;

/// The forms that Julia's code has before it is typed. They take the place of an architecture.
pub(crate) const SOURCE_FORM: &str = "source";
pub(crate) const LOWERED_FORM: &str = "lowered";

/// A kind of code, from the highest level to the lowest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// Julia's typed IR.
    Typed,
    /// LLVM IR, which Metal's AIR is too.
    Llvm,
    /// Khronos SPIR-V.
    Spirv,
    /// NVIDIA's virtual instruction set.
    Ptx,
    /// NVIDIA's machine code.
    Sass,
    /// AMD's machine code: GCN, CDNA and RDNA.
    Gcn,
    /// Assembly for a CPU.
    Host,
}

impl Language {
    /// Every language, with the word that names it on a command line and in JSON.
    pub const ALL: [(Language, &str); 7] = [
        (Language::Typed, "typed"),
        (Language::Llvm, "llvm"),
        (Language::Spirv, "spirv"),
        (Language::Ptx, "ptx"),
        (Language::Sass, "sass"),
        (Language::Gcn, "gcn"),
        (Language::Host, "host"),
    ];

    /// Whether this is what a GPU runs, with its registers allocated.
    pub fn is_gpu_machine_code(self) -> bool {
        matches!(self, Language::Sass | Language::Gcn)
    }

    /// The language with an architecture, such as `SASS sm_80`.
    pub(crate) fn target(self, arch: Option<&str>) -> String {
        match (self, arch) {
            (Language::Typed, Some(SOURCE_FORM)) => "Julia source".into(),
            (Language::Typed, Some(LOWERED_FORM)) => "Julia lowered IR".into(),
            (_, Some(arch)) => format!("{self} {arch}"),
            (_, None) => self.to_string(),
        }
    }

    /// What opens a comment.
    pub fn comment_marker(self) -> &'static str {
        match self {
            Language::Ptx | Language::Sass => "//",
            Language::Llvm | Language::Spirv | Language::Gcn => ";",
            Language::Typed | Language::Host => "#",
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Language::Typed => "Julia typed IR",
            Language::Llvm => "LLVM IR",
            Language::Spirv => "SPIR-V",
            Language::Ptx => "PTX",
            Language::Sass => "SASS",
            Language::Gcn => "GCN",
            Language::Host => "host assembly",
        })
    }
}
