//! What sort of thing a runtime reports, and how it nests.

/// What a node of the call tree stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// A named span that nests.
    Region = 1,
    /// A parallel loop or a device kernel.
    Kernel = 2,
    /// A move or fill of memory.
    Copy = 3,
    /// A wait for earlier work.
    Fence = 4,
    /// A call into a runtime.
    Api = 5,
    /// A named span that need not nest.
    Section = 6,
    /// An instant.
    Mark = 7,
    /// One of the steps of a benchmark's kernel.
    Subkernel = 8,
    /// One thread's time in a team, outside its parts.
    Member = 9,
    /// A part of a team's work: a loop, sections or a task.
    Work = 10,
    /// A wait for other threads of a team.
    Wait = 11,
}

impl Kind {
    pub(crate) fn from_code(code: u8) -> Option<Kind> {
        use Kind::*;
        [Region, Kernel, Copy, Fence, Api, Section, Mark, Subkernel, Member, Work, Wait]
            .into_iter()
            .find(|&kind| kind as u8 == code)
    }
}

/// A kernel's part in "one launch is one row".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It has no part.
    Plain,
    /// Another runtime's launch carries it out, as with a Kokkos loop.
    Delegates,
    /// Inside a kernel that delegates, it is that kernel's work and no node of its own.
    CarriesOut,
    /// Both, as with an OpenMP target region.
    Both,
}

impl Role {
    pub(crate) fn delegates(self) -> bool {
        matches!(self, Role::Delegates | Role::Both)
    }

    pub(crate) fn carries_out(self) -> bool {
        matches!(self, Role::CarriesOut | Role::Both)
    }
}

/// What a call into a GPU's runtime starts on the device, apart from copies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Starts {
    /// No kernel.
    Nothing,
    /// One kernel.
    Kernel,
    /// Any number of kernels.
    Graph,
}

/// One sort of event of one runtime. Declare it as a `static`: its address is its identity.
#[derive(Debug)]
pub struct Category {
    /// The runtime's name, such as `Kokkos`.
    pub runtime: &'static str,
    /// The runtime's word for the event, such as `parallel_for`.
    pub operation: &'static str,
    /// What its nodes stand for.
    pub kind: Kind,
    /// How it nests with other kernels.
    pub role: Role,
    /// For calls whose kernels are known only once a device reports them: tells by a call's name.
    pub starts: Option<fn(&[u8]) -> Starts>,
}

impl Category {
    /// A category with no [`Role`].
    pub const fn new(runtime: &'static str, operation: &'static str, kind: Kind) -> Self {
        Category { runtime, operation, kind, role: Role::Plain, starts: None }
    }

    /// A category of kernels.
    pub const fn kernel(runtime: &'static str, operation: &'static str, role: Role) -> Self {
        Category { runtime, operation, kind: Kind::Kernel, role, starts: None }
    }
}
