//! Names the user's site in the process itself, for frameworks that name their own kernels.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;

use kernscope_site::debuginfo::{
    self, Address, LoadedModule, MappedFiles, ModuleId, Pragma, Symbolizer,
};
use kernscope_site::{Frame, Patterns, Rules, Site};

use crate::fork::ForkSafe;
use crate::loaded;
use crate::modules::{self, Loaded};
use crate::shield::shielded;
use crate::stack::{Hint, Known, Registry, Stacks, WalkedLevel};

/// The user's site above a call, in the two forms of label that reports read back.
#[derive(Debug)]
pub struct SiteName {
    /// `function_FILE_path_Lline`, which is a valid kernel identifier.
    pub identifier: CString,
    /// `file::line::function`.
    pub label: CString,
}

static NAMER: ForkSafe<LiveNamer> = ForkSafe::new();

type ByPatterns = Vec<(String, Box<Stacks<SiteNames>>)>;

thread_local! {
    static STACKS: RefCell<ByPatterns> = const { RefCell::new(Vec::new()) };
}

/// The name of the user's site above this call, as `function_FILE_path_Lline`.
///
/// The site is chosen by the naming rule; `skip` holds further globs, separated by commas, for the
/// framework's own functions and files. It is `None` without debug info. It needs no recording,
/// and only the first call from each stack reads the debug info.
pub fn site_name(skip: &str) -> Option<&'static CStr> {
    name_site(skip, Hint::default()).map(|name| name.identifier.as_c_str())
}

/// Like [`site_name`], for a runtime's hook.
#[doc(hidden)]
pub fn name_site(skip: &str, hint: Hint) -> Option<&'static SiteName> {
    let identify = |all: &RefCell<ByPatterns>| {
        let mut all = all.try_borrow_mut().ok()?;
        if !all.iter().any(|(known, _)| known == skip) {
            all.push((skip.to_owned(), Box::new(Stacks::new(SiteNames::new(skip)))));
        }
        let (_, stacks) = all.iter_mut().find(|(known, _)| known == skip)?;
        let id = stacks.identify(hint, Known::default()).stack;
        stacks.ids.names[id as usize - 1]
    };
    shielded(|| STACKS.try_with(identify).ok()?)?
}

struct SiteNames {
    rules: Rules,
    ids: HashMap<Site, u32>,
    /// By id, from 1.
    names: Vec<Option<&'static SiteName>>,
}

impl SiteNames {
    fn new(skip: &str) -> Self {
        let patterns = |text: &str| Patterns { skip: vec![text.to_owned()], keep: Vec::new() };
        let valid =
            skip.split(',').filter(|text| !text.is_empty() && Rules::new(&patterns(text)).is_ok());
        let rules =
            Rules::new(&Patterns { skip: valid.map(String::from).collect(), keep: Vec::new() });
        SiteNames { rules: rules.unwrap_or_default(), ids: HashMap::new(), names: Vec::new() }
    }
}

impl Registry for SiteNames {
    fn register(&mut self, hint: Hint, levels: Vec<WalkedLevel>) -> u32 {
        let mut namer = NAMER.lock();
        let site = self.rules.site("", &namer.frames(hint, levels).iter().collect::<Vec<_>>());
        *self.ids.entry(site).or_insert_with_key(|site| {
            self.names.push(namer.name(site));
            self.names.len() as u32
        })
    }

    fn len(&self) -> usize {
        self.names.len()
    }

    fn forget_addresses(&mut self) {}

    fn warn(&mut self, _: &'static str) {}
}

struct LiveNamer {
    symbolizer: Symbolizer<'static>,
    listed_at: (u64, u64),
    modules: Vec<(Loaded, ModuleId)>,
    names: HashMap<Site, &'static SiteName>,
}

// SAFETY: its reference counts and its files are reachable only through it.
unsafe impl Send for LiveNamer {}

impl Default for LiveNamer {
    fn default() -> Self {
        let symbolizer = Symbolizer::new(Box::leak(Box::<MappedFiles>::default()));
        LiveNamer { symbolizer, listed_at: (0, 0), modules: Vec::new(), names: HashMap::new() }
    }
}

impl LiveNamer {
    fn frames(&mut self, hint: Hint, levels: Vec<WalkedLevel>) -> Vec<Frame> {
        let counts = loaded::poll();
        if std::mem::replace(&mut self.listed_at, counts) != counts {
            let known = |loaded: Loaded| {
                let (path, build_id) =
                    (OsStr::from_bytes(&loaded.path).into(), loaded.build_id.clone());
                let module = LoadedModule {
                    path,
                    build_id,
                    modified_ns: None,
                    is_program: loaded.is_program,
                };
                (loaded, self.symbolizer.add_module(module))
            };
            self.modules = modules::list().into_iter().map(known).collect();
        }
        let address = |address: usize| {
            let (loaded, module) =
                self.modules.iter().find(|(loaded, _)| loaded.extent.contains(&address))?;
            Some(Address { module: *module, offset: (address - loaded.bias) as u64 })
        };
        let level = |level| match level {
            WalkedLevel::Return(returned) => address(returned).map(debuginfo::Level::Return),
            WalkedLevel::Script(it) => Some(debuginfo::Level::Named(Frame::of_script(
                &it.function,
                &it.file,
                it.line,
                it.is_plumbing,
            ))),
        };
        let pragma = Pragma {
            body: hint.body().and_then(address),
            location: str::from_utf8(hint.location()).ok(),
        };
        let levels = levels.into_iter().filter_map(level).collect();
        self.symbolizer.stack(pragma, levels)
    }

    fn name(&mut self, site: &Site) -> Option<&'static SiteName> {
        let name = SiteName {
            identifier: CString::new(site.identifier()?).ok()?,
            label: CString::new(site.label()?).ok()?,
        };
        Some(self.names.entry(site.clone()).or_insert_with(|| Box::leak(Box::new(name))))
    }
}
