//! What has been searched for in a module's DWARF, so that no unit is scanned twice.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ptr;
use std::rc::Rc;

use gimli::{DebugInfoOffset, DwTag, Dwarf, Unit, UnitHeader, UnitOffset, UnitRef};

use super::files::DwarfSection;

type Children = Rc<[(UnitOffset, DwTag)]>;
type SharedUnit<'files> = Rc<Unit<DwarfSection<'files>>>;

/// The keys begin with the address of a `Dwarf`, since split and shared files count offsets anew.
#[derive(Default)]
pub(super) struct UnitIndex<'files> {
    children: RefCell<HashMap<(usize, usize, UnitOffset), Children>>,
    headers: RefCell<HashMap<usize, Vec<UnitHeader<DwarfSection<'files>>>>>,
    units: RefCell<HashMap<(usize, usize), SharedUnit<'files>>>,
}

impl<'files> UnitIndex<'files> {
    /// The entries directly inside the one at `offset`, in order.
    pub fn children(&self, unit: UnitRef<DwarfSection<'files>>, offset: UnitOffset) -> Children {
        let read = || {
            let mut found = Vec::new();
            if let Ok(mut tree) = unit.entries_tree(Some(offset))
                && let Ok(mut children) = tree.root().map(|root| root.children())
            {
                while let Ok(Some(child)) = children.next() {
                    found.push((child.entry().offset(), child.entry().tag()));
                }
            }
            found.into()
        };
        let key = (ptr::from_ref(unit.dwarf).addr(), unit.header.offset().0, offset);
        self.children.borrow_mut().entry(key).or_insert_with(read).clone()
    }

    /// The unit that holds the entry at `target`, and the entry's offset in it.
    pub fn unit_of(
        &self,
        dwarf: &Dwarf<DwarfSection<'files>>,
        target: DebugInfoOffset,
    ) -> Option<(SharedUnit<'files>, UnitOffset)> {
        let file = ptr::from_ref(dwarf).addr();
        let mut headers = self.headers.borrow_mut();
        let headers = headers.entry(file).or_insert_with(|| {
            let mut units = dwarf.units();
            std::iter::from_fn(|| units.next().ok()?).collect()
        });
        let header = *headers[..headers.partition_point(|it| it.offset().0 <= target.0)].last()?;
        let key = (file, header.offset().0);
        let mut units = self.units.borrow_mut();
        let unit = match units.get(&key) {
            Some(unit) => unit.clone(),
            None => units.entry(key).or_insert(Rc::new(dwarf.unit(header).ok()?)).clone(),
        };
        Some((unit, target.to_unit_offset(&header)?))
    }
}
