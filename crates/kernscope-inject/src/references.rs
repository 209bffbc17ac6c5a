//! Counts the program's references to blocks that are known by a handle.

use std::collections::HashMap;

#[derive(Default)]
pub struct References {
    /// Each handle's count, and the handle that it is a view of and keeps alive.
    handles: HashMap<u64, (u64, Option<u64>)>,
}

impl References {
    /// Enters a handle with one reference.
    pub fn add(&mut self, handle: u64, view_of: Option<u64>) {
        if self.handles.try_reserve(1).is_ok() {
            view_of.inspect(|&whole| self.retain(whole));
            self.handles.insert(handle, (1, view_of));
        }
    }

    pub fn retain(&mut self, handle: u64) {
        if let Some((count, _)) = self.handles.get_mut(&handle) {
            *count += 1;
        }
    }

    /// Returns the handle of the block that this frees, if it frees one.
    pub fn release(&mut self, handle: u64) -> Option<u64> {
        let (count, _) = self.handles.get_mut(&handle)?;
        *count -= 1;
        (*count == 0).then_some(())?;
        match self.handles.remove(&handle)? {
            (_, Some(whole)) => self.release(whole),
            (_, None) => Some(handle),
        }
    }
}
