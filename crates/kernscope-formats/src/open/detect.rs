//! Tells a file's format by its content, and reads it. A new format is one line in a list here.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use kernscope_profile::job::rank_file;
use kernscope_profile::job::read::read_alone;
use kernscope_profile::limits::MAX_LAYERS;
use kernscope_profile::{Fault, Profile, file, recording, runs};
use memchr::memmem;

use crate::import::{caliper, chrome, dialects, kokkos, ncu, nsys, rocprof, torch_table};
use crate::reading::database::{self, Database};
use crate::reading::input::{GZIP_MAGIC, HEAD_BYTES, Input, Metered};
use crate::reading::json::{Cursor, Stop};
use crate::reading::text::{Text, TextLine};
use crate::reading::{Cause, Options, STANDARD_INPUT, table};

/// Whether lines hold a report, and its reader.
type TextFormat = (fn(&[TextLine]) -> bool, fn(&[TextLine]) -> Result<Profile, Cause>);

/// The reports that are more than a table with a header.
const TEXTS: [TextFormat; 5] = [
    (kokkos::stack::is_in, kokkos::stack::read),
    (kokkos::timer::is_in, kokkos::timer::read),
    (ncu::text::is_in, ncu::text::read),
    (torch_table::is_in, torch_table::read),
    (caliper::report::is_in, caliper::report::read),
];

/// What a file turned out to hold.
pub enum Content {
    Profile(Box<Profile>),
    /// Text that may have tables, which are read together with those of the run's other files.
    Text(Text),
}

/// Whether a file that begins with `head` is one that kernscope wrote, gzipped or not.
pub fn is_own(head: &[u8]) -> bool {
    let mut start = head[..head.len().min(HEAD_BYTES as usize)].to_vec();
    for _ in 0..MAX_LAYERS {
        if start.starts_with(GZIP_MAGIC) {
            let packed = std::mem::take(&mut start);
            // The stream is cut, and what comes out before that is enough.
            let _ = MultiGzDecoder::new(&packed[..]).take(HEAD_BYTES).read_to_end(&mut start);
        }
    }
    let magics = [file::MAGIC.as_bytes(), rank_file::MAGIC.as_bytes(), &recording::MAGIC];
    magics.iter().any(|magic| start.starts_with(magic))
}

pub fn read(path: &Path, options: Options) -> Result<Content, Cause> {
    if path == Path::new(STANDARD_INPUT) {
        return read_from(io::stdin(), None, options);
    }
    match read_from(File::open(path)?, Some(path), options) {
        Err(Cause::Foreign) if path.to_string_lossy().ends_with(".xplane.pb") => {
            let advice = "it is the raw form of a JAX trace; give the `.trace.json.gz` beside it";
            Err(Cause::Unusable(advice.into()))
        }
        other => other,
    }
}

/// Reads `source`, which is the file at `path` if it has one.
pub fn read_from(
    source: impl Read,
    path: Option<&Path>,
    options: Options,
) -> Result<Content, Cause> {
    let mut input = Input::new(Metered { source, host: options.host })?;
    let stored = path.filter(|path| input.is_verbatim && path.is_file());
    input.size = stored.and_then(|path| Some(path.metadata().ok()?.len()));
    let head = input.head();
    let opens_with = |magic: &[u8]| head.starts_with(magic) || magic.starts_with(head);
    let keeps_trace = options.keeps_trace;
    let profile = if head.trim_ascii().is_empty() {
        return Err(Cause::Empty);
    } else if opens_with(file::MAGIC.as_bytes()) {
        let read = if keeps_trace { file::read } else { file::read_sums };
        let saved =
            recording::caught_up(read(BufReader::new(input)).map_err(Fault::from)?, keeps_trace);
        if options.keeps_runs { saved } else { runs::mean(runs::split(saved)) }
    } else if opens_with(rank_file::MAGIC.as_bytes()) {
        read_alone(BufReader::new(input), options.for_job())?
    } else if opens_with(&recording::MAGIC) {
        on_disk(stored, input, "recording", |path| {
            recording::open(path, keeps_trace).map_err(|error| error.fault.into())
        })?
    } else if head.starts_with(database::MAGIC) {
        on_disk(stored, input, "profile.sqlite", |path| read_database(path, options))?
    } else if head.starts_with(nsys::REPORT_MAGIC) {
        // nsys goes by a report's name.
        let named = stored
            .filter(|path| path.extension().is_some_and(|it| it == "nsys-rep" || it == "qdrep"));
        on_disk(named, input, "report.nsys-rep", |report| read_nsys_report(report, options))?
    } else if kokkos::dat::is_start(head) {
        kokkos::dat::read(&input.read_whole()?)?
    } else if is_json(head) {
        read_json(input, options)?
    } else if let Some(start) = start_of_json(head) {
        input.blank_out(start);
        read_json(input, options)?
    } else if caliper::cali::is_start(&input) {
        caliper::cali::read(input, keeps_trace)?
    } else if head.iter().take(1024).filter(|&&byte| byte == 0).count() > 2 {
        return Err(Cause::Foreign);
    } else {
        input.check_size()?;
        let unseen = marks_beyond_head(&input);
        let text = Text::read(input)?;
        refuse_buried_document(&text, &unseen)?;
        return read_text(text);
    };
    profile.check().map_err(Cause::Unusable)?;
    Ok(Content::Profile(Box::new(profile)))
}

/// Calls `read` with the path of a file that holds `input`: `stored`, or else a temporary copy.
fn on_disk(
    stored: Option<&Path>,
    mut input: Input,
    name: &str,
    read: impl FnOnce(&Path) -> Result<Profile, Cause>,
) -> Result<Profile, Cause> {
    if let Some(path) = stored {
        return read(path);
    }
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join(name);
    io::copy(&mut input, &mut File::create(&copy)?)?;
    read(&copy)
}

fn read_database(path: &Path, options: Options) -> Result<Profile, Cause> {
    let database = Database::open(path, options.host)?;
    if nsys::sqlite::is_in(&database)? {
        nsys::sqlite::read(&database, options)
    } else if rocprof::rocpd::is_in(&database)? {
        rocprof::rocpd::read(&database, options)
    } else if database.has("StringTable")? {
        Err(Cause::Unusable(
            "it is nvprof's own database; convert it with `nvprof --csv -i FILE`".into(),
        ))
    } else {
        Err(Cause::Unusable(
            "it is an SQLite database, but not one of Nsight Systems or rocprofv3".into(),
        ))
    }
}

fn read_nsys_report(report: &Path, options: Options) -> Result<Profile, Cause> {
    let folder = tempfile::tempdir()?;
    let export = folder.path().join("report.sqlite");
    options.host.export_nsys(report, &export).map_err(Cause::NotExported)?;
    read_database(&export, options)
}

/// Whether `head` opens a document, and not a log whose lines begin with a bracket or are JSON.
fn is_json(head: &[u8]) -> bool {
    let mut start = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    let opens =
        matches!((start.next(), start.next()), (Some(b'{'), Some(b'"')) | (Some(b'['), Some(b'{')));
    let first_line =
        head.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_log_line = first_line.len() < 200
        && first_line.len() < head.trim_ascii().len()
        && Cursor::new(first_line).value() != Err(Stop::Incomplete);
    opens && !is_log_line
}

fn document_keys() -> impl Iterator<Item = &'static str> {
    [chrome::KEY, rocprof::json::KEY, caliper::split::KEY].into_iter().chain(kokkos::json::KEYS)
}

/// Where a known document begins, below a program's own output or a Markdown fence.
fn start_of_json(head: &[u8]) -> Option<usize> {
    let key = document_keys()
        .filter_map(|key| memmem::find(head, format!("\"{key}\"").as_bytes()))
        .min()?;
    memmem::rfind(&head[..key], b"\n{").map(|line_feed| line_feed + 1)
}

/// The marks of documents that the rest of `input` could have, and its first bytes do not.
fn marks_beyond_head(input: &Input) -> Vec<String> {
    // A byte-order mark may have been taken off.
    let has_more = input.head().len() as u64 + 3 >= HEAD_BYTES;
    let marks = document_keys().map(|key| format!("\"{key}\"")).chain([caliper::cali::NODE.into()]);
    marks.filter(|mark| has_more && !input.mentions(mark)).collect()
}

/// Fails if `text` has a document too far down to be found, and no table to read instead.
fn refuse_buried_document(text: &Text, marks: &[String]) -> Result<(), Cause> {
    let Some(line) = marks.iter().filter_map(|mark| text.line_with(mark)).min() else {
        return Ok(());
    };
    let lines = text.lines();
    if TEXTS.iter().any(|(is_in, _)| is_in(&lines))
        || table::read(&[(Path::new(""), lines)], dialects::ALL, Options::default()).is_ok()
    {
        return Ok(());
    }
    let what = format!(
        "a profile begins here, below more than the limit of {} KiB of other output; \
         remove that output",
        HEAD_BYTES >> 10
    );
    Err(Cause::at_line(line, what))
}

fn read_json(input: Input, options: Options) -> Result<Profile, Cause> {
    if input.has_key(chrome::KEY) {
        chrome::read(input, options)
    } else if input.has_key(rocprof::json::KEY) {
        rocprof::json::read(input, options)
    } else if kokkos::json::KEYS.iter().any(|key| input.has_key(key)) {
        kokkos::json::read(&input.read_whole()?)
    } else if caliper::split::is_start(&input) {
        caliper::split::read(&input.read_whole()?)
    } else {
        // Its events may be a bare array, or come after a long preamble.
        chrome::read(input, options)
    }
}

fn read_text(text: Text) -> Result<Content, Cause> {
    let lines = text.lines();
    match TEXTS.iter().find(|(is_in, _)| is_in(&lines)) {
        Some((_, read)) => Ok(Content::Profile(Box::new(read(&lines)?))),
        None => Ok(Content::Text(text)),
    }
}
