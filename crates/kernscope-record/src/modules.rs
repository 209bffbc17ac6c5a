//! Gives each loaded module an id, and writes it to the recording.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::sync::Mutex;

use crate::format::{self, Place};
use crate::guest::lock;
use crate::ledger::Ledger;
use crate::loaded::{self, Object};
use crate::recording::LiveRecording;
use crate::system;

#[derive(Default)]
pub(crate) struct Modules {
    /// The loader's counts when `loaded` was listed.
    listed_at: (u64, u64),
    loaded: Vec<(Loaded, u32)>,
    /// By path, build id and modification time, so that loading a plugin again adds nothing.
    ids: HashMap<(Vec<u8>, Vec<u8>, u64), u32>,
}

/// An executable or library in this process.
pub(crate) struct Loaded {
    pub path: Vec<u8>,
    pub build_id: Vec<u8>,
    pub extent: Range<usize>,
    pub bias: usize,
    pub is_program: bool,
}

pub(crate) fn list() -> Vec<Loaded> {
    let mut found: Vec<Loaded> = Vec::new();
    loaded::find(|object| {
        let (path, build_id) = (object.name().to_bytes().to_vec(), build_id(object).to_vec());
        found.push(Loaded {
            path,
            build_id,
            extent: object.extent(),
            bias: object.bias(),
            is_program: found.is_empty(),
        });
        None::<()>
    });
    // The program has no name here, and a relative one may be from before a `chdir`.
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    for module in found.iter_mut().filter(|module| !module.path.starts_with(b"/")) {
        module.path =
            mapped_path(&maps, module.extent.start).unwrap_or_else(|| fallback_path(&module.path));
    }
    found
}

impl Modules {
    pub fn place_of(
        &mut self,
        recording: &LiveRecording,
        ledger: &Mutex<Ledger>,
        address: usize,
    ) -> Option<Place> {
        let counts = loaded::poll();
        if counts != self.listed_at {
            self.listed_at = counts;
            self.write_new(recording, ledger);
        }
        let (module, id) =
            self.loaded.iter().find(|(module, _)| module.extent.contains(&address))?;
        Some(Place { module: (*id).into(), offset: (address - module.bias) as u64 })
    }

    /// All are written, since a tail call can hide one from every stack.
    fn write_new(&mut self, recording: &LiveRecording, ledger: &Mutex<Ledger>) {
        self.loaded.clear();
        for module in list() {
            let modified_ns =
                if module.build_id.is_empty() { system::modified_ns(&module.path) } else { 0 };
            let key = (module.path.clone(), module.build_id.clone(), modified_ns);
            let id = *self.ids.entry(key).or_insert_with_key(|(path, build_id, _)| {
                let (build_id_size, is_program) = (build_id.len() as u16, module.is_program.into());
                let record = format::Module {
                    id: recording.new_id(),
                    build_id_size,
                    is_program,
                    is_resolved: 0,
                    modified_ns,
                };
                lock(ledger).writer.write(recording, record, &[build_id, path]);
                record.id
            });
            self.loaded.push((module, id));
        }
    }
}

fn build_id<'a>(object: &'a Object) -> &'a [u8] {
    let in_segment = |(range, header): (Range<usize>, &libc::Elf64_Phdr)| {
        let notes = object.bytes_from(range.start)?.get(..range.len())?;
        notes.get(build_id_in(notes, header.p_align as usize)?)
    };
    object.segments(libc::PT_NOTE).find_map(in_segment).unwrap_or_default()
}

/// Where the build id is in a segment of notes.
pub(crate) fn build_id_in(notes: &[u8], alignment: usize) -> Option<Range<usize>> {
    const NT_GNU_BUILD_ID: usize = 3;
    let (alignment, mut at) = (alignment.clamp(4, 8), 0);
    loop {
        let word = |index: usize| {
            Some(u32::from_ne_bytes(*notes.get(at + 4 * index..)?.first_chunk()?) as usize)
        };
        let (name_size, size, kind) = (word(0)?, word(1)?, word(2)?);
        let start = (at + 12 + name_size).next_multiple_of(alignment);
        if kind == NT_GNU_BUILD_ID && notes.get(at + 12..at + 12 + name_size)? == b"GNU\0" {
            return Some(start..start + size);
        }
        at = (start + size).next_multiple_of(alignment);
    }
}

fn mapped_path(maps: &[u8], address: usize) -> Option<Vec<u8>> {
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let range = str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?;
        let (start, end) = range.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        range.contains(&address).then(|| path.strip_suffix(b" (deleted)").unwrap_or(path).to_vec())
    })
}

fn fallback_path(name: &[u8]) -> Vec<u8> {
    match name {
        [] => std::env::current_exe().unwrap_or_default().into_os_string().into_vec(),
        name => name.to_vec(),
    }
}
