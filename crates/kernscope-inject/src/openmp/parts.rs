//! What a thread does inside a parallel region, under either runtime.

use kernscope_record::hooks::{self as record, Category, Hint, Kind, Launch};

/// One sort of work or of waiting.
pub struct Part {
    category: Category,
    name: &'static str,
}

macro_rules! parts {
    ($($part:ident: $kind:ident $operation:literal),*) => {$(
        pub static $part: Part = Part {
            category: Category::new("OpenMP", $operation, Kind::$kind),
            name: concat!("omp ", $operation),
        };
    )*};
}

parts! {
    LOOP: Work "for", SECTIONS: Work "sections", TASK: Work "task", BARRIER: Wait "barrier",
    TASKWAIT: Wait "taskwait", TASKGROUP: Wait "taskgroup", CRITICAL: Wait "critical",
    ORDERED: Wait "ordered", LOCK: Wait "lock"
}

impl Part {
    pub fn at(&'static self, hint: Hint) -> Launch<'static> {
        Launch { hint, ..Launch::new(&self.category, self.name.as_bytes()) }
    }

    pub fn begin(&'static self, hint: Hint) {
        record::begin_part(self.at(hint));
    }

    pub fn end(&'static self) {
        record::end_part(&self.category);
    }
}
