//! What a hook hands to its thread, and what it gets back.

use crate::category::Category;
use crate::stack::Hint;

/// Something that a runtime does.
#[derive(Debug, Clone, Copy)]
pub struct Launch<'a> {
    /// Its sort.
    pub category: &'static Category,
    /// Its name, in any bytes.
    pub label: &'a [u8],
    /// What the caller knows of its place.
    pub hint: Hint,
    /// For a copy; else 0.
    pub bytes: u64,
}

impl<'a> Launch<'a> {
    /// A launch with nothing but a name.
    #[inline(always)]
    pub fn new(category: &'static Category, label: &'a [u8]) -> Self {
        Launch { category, label, hint: Hint::default(), bytes: 0 }
    }
}

/// Identifies an open scope, to end it. The default identifies none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Token(pub u64);

/// A place in the tree, for work that another thread does on its behalf.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ThreadContext {
    pub(super) parent: u32,
    /// The open kernel that delegates, if any.
    pub(super) owner: u32,
}

impl ThreadContext {
    /// Whether a launch here is only the open kernel's work.
    #[inline(always)]
    pub(super) fn absorbs(self, category: &Category) -> bool {
        category.role.carries_out() && self.owner != 0
    }
}

impl From<ThreadContext> for u64 {
    fn from(context: ThreadContext) -> u64 {
        u64::from(context.owner) << 32 | u64::from(context.parent)
    }
}

impl From<u64> for ThreadContext {
    fn from(bits: u64) -> ThreadContext {
        ThreadContext { parent: bits as u32, owner: (bits >> 32) as u32 }
    }
}

/// A scope that has begun.
#[derive(Debug, Clone, Copy, Default)]
pub struct Opened {
    /// Ends it.
    pub token: Token,
    /// The place inside it.
    pub inside: ThreadContext,
    /// Whether it is only another kernel's work.
    pub is_absorbed: bool,
}

/// The work of one call.
#[derive(Debug, Clone, Copy, Default)]
pub struct Amounts {
    /// Read and written.
    pub bytes: u64,
    /// Floating-point operations.
    pub flops: u64,
}

impl Amounts {
    pub(super) fn plus(self, more: Amounts) -> Amounts {
        Amounts {
            bytes: self.bytes.saturating_add(more.bytes),
            flops: self.flops.saturating_add(more.flops),
        }
    }
}
