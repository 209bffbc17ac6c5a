//! Which cleanups are done. None of them bears on whether two kernels are the same.

use crate::lex;
use crate::model::{CodeLine, LineKind};

/// Something that is cleaned away unless it is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "`Detail::ALL` describes each")]
pub enum Detail {
    Mangling,
    OwnName,
    ParameterNames,
    Order,
    Lines,
    LoopComments,
    BlockComments,
    Comments,
    Metadata,
    Predicates,
    Operands,
    Llvmcall,
}

impl Detail {
    /// Every detail, with the word that names it and what keeping it means.
    pub const ALL: [(Detail, &str, &str); 12] = [
        (Detail::Mangling, "mangling", "Leave names mangled, with their hashes and counters"),
        (
            Detail::OwnName,
            "own-name",
            "Write the current function's name like any other, not as a short placeholder",
        ),
        (Detail::ParameterNames, "param-names", "Leave NAME_param_N as it is"),
        (Detail::Order, "order", "Leave declarations in the order of the file"),
        (Detail::Lines, "lines", "Leave statements that share a line, such as `ret; }`, together"),
        (Detail::LoopComments, "loop-comments", "Show the compiler's comments on loops"),
        (Detail::BlockComments, "block-comments", "Show its comments on basic blocks"),
        (Detail::Comments, "comments", "Show banners and all other comments"),
        (
            Detail::Metadata,
            "metadata",
            "Show descriptors, attributes, sections, padding and unused labels",
        ),
        (Detail::Predicates, "predicates", "Do not set predicates off in a column of their own"),
        (Detail::Operands, "operands", "Do not align operands"),
        (Detail::Llvmcall, "llvmcall", "Leave the IR of each llvmcall as one escaped string"),
    ];

    fn of_comment(comment: &str) -> Self {
        let text = comment.trim_start_matches(['/', ';', '#', '@', ' ']);
        if text.contains("Loop") && lex::contains_any(text, &["Depth", "Header"]) {
            Detail::LoopComments
        } else if text.starts_with('%') || text.starts_with("preds = ") || text.starts_with("BB#") {
            Detail::BlockComments
        } else {
            Detail::Comments
        }
    }
}

/// What becomes of debug information.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DebugDisplay {
    /// It is left out.
    #[default]
    Drop,
    /// It stays as the compiler wrote it.
    Keep,
    /// Source lines take its place.
    Source,
}

/// The default does every cleanup.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cleanup {
    kept: u16,
    /// What becomes of debug information.
    pub debug: DebugDisplay,
}

impl Cleanup {
    /// Whether `detail` is left as it is.
    pub fn keeps(self, detail: Detail) -> bool {
        self.kept & 1 << detail as u16 != 0
    }

    /// Keeps `detail`, or cleans it away.
    pub fn keep(&mut self, detail: Detail, is_kept: bool) {
        self.kept = self.kept & !(1 << detail as u16) | u16::from(is_kept) << detail as u16;
    }

    pub(crate) fn shows_comment(self, comment: &str) -> bool {
        // Which accesses are spills is what people open a listing to see.
        let is_spill = ["spill", " Spill", " Reload"].iter().any(|tag| comment.ends_with(tag));
        is_spill || self.keeps(Detail::of_comment(comment))
    }

    pub(crate) fn shows(self, line: &CodeLine) -> bool {
        match line.kind {
            LineKind::Instruction | LineKind::Label | LineKind::Directive | LineKind::Numbering => {
                true
            }
            LineKind::Attribute | LineKind::Metadata => self.keeps(Detail::Metadata),
            LineKind::Unpacked => !self.keeps(Detail::Llvmcall),
            LineKind::Packed => self.keeps(Detail::Llvmcall),
            LineKind::Debug => self.debug == DebugDisplay::Keep,
            LineKind::Comment => line
                .comment
                .as_deref()
                .is_some_and(|comment| self.keeps(Detail::of_comment(comment))),
        }
    }
}
