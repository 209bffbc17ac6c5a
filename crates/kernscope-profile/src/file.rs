//! The profile file:
//!
//! `kernscope profile 2\n | a gzip stream of the Profile as JSON | its trace, if it has one`
//!
//! A trace is its blocks and then an empty one, each with its length and checksum. It comes last, so
//! the sums can be read without it, and outlive damage to it. In format 1 it is a list in the JSON.
//!
//! The checksums tell a whole file from a cut or damaged one. While a series is under way, its
//! later runs follow in the same form, each after the line `kernscope run 2`.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;

use crate::checked::{self, QUICK_COMPRESSION};
use crate::model::Profile;
use crate::trace::{Block, Trace};

/// What every profile begins with.
pub const MAGIC: &str = "kernscope profile ";
/// What a rank's file begins with.
pub(crate) const RANK_MAGIC: &str = "kernscope rank ";
/// What an appended run begins with.
const RUN_MAGIC: &str = "kernscope run ";
/// The format that is written.
pub const VERSION: u32 = 2;

/// Why a file that begins like a profile cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// A later kernscope wrote it.
    #[error(
        "it is a profile of format {0}, and this kernscope reads up to {VERSION}; upgrade kernscope"
    )]
    Newer(u32),
    /// It ends early.
    #[error("the profile is truncated; it may have been copied in part")]
    Truncated,
    /// Its checksum or content is wrong.
    #[error("the profile is damaged: {0}")]
    Damaged(String),
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => ReadError::Truncated,
            _ => ReadError::Damaged(error.to_string()),
        }
    }
}

/// Reads a profile from its first byte on.
pub fn read(input: impl BufRead) -> Result<Profile, ReadError> {
    read_runs(input, true)
}

/// Like [`read`], without the trace.
pub fn read_sums(input: impl BufRead) -> Result<Profile, ReadError> {
    read_runs(input, false)
}

fn read_runs(mut input: impl BufRead, keeps_trace: bool) -> Result<Profile, ReadError> {
    let (mut profile, fault) = read_part(&mut input, MAGIC, keeps_trace)?;
    profile.warnings.extend(fault.as_ref().map(|fault| {
        format!(
            "The sums are whole, but part of the trace and any later runs are missing: {fault}."
        )
    }));
    while fault.is_none() && input.fill_buf()?.first() == RUN_MAGIC.as_bytes().first() {
        match read_part(&mut input, RUN_MAGIC, keeps_trace) {
            Ok((run, None)) => profile.repeats.push(run),
            // It may be being written at this moment.
            Ok((_, Some(error))) | Err(error) => {
                let number = profile.repeats.len() + 2;
                profile
                    .warnings
                    .push(format!("Run {number} and any after it are left out: {error}."));
                break;
            }
        }
    }
    profile.check().map_err(ReadError::Damaged)?;
    Ok(profile)
}

/// One profile, and what cut its trace short.
pub(crate) fn read_part(
    mut input: impl BufRead,
    magic: &str,
    keeps_trace: bool,
) -> Result<(Profile, Option<ReadError>), ReadError> {
    let version = read_version(&mut input, magic, VERSION)?;
    let mut profile = read_json(&mut input)?;
    let mut fault = None;
    for trace in
        [&mut profile.trace].into_iter().chain(profile.repeats.iter_mut().map(|it| &mut it.trace))
    {
        if let Some(trace) = trace.as_mut().filter(|_| version >= 2 && fault.is_none()) {
            fault = read_trace(&mut input, keeps_trace.then_some(trace)).err();
        }
        trace.take_if(|_| !keeps_trace);
    }
    Ok((profile, fault))
}

fn read_trace(mut input: impl BufRead, mut kept: Option<&mut Trace>) -> Result<(), ReadError> {
    loop {
        let bytes = checked::read(&mut input)?;
        if bytes.is_empty() {
            return Ok(());
        }
        if let Some(trace) = &mut kept {
            let damaged = || ReadError::Damaged("a block of its trace makes no sense".into());
            trace.push_block(Block::from_bytes(bytes).ok_or_else(damaged)?);
        }
    }
}

fn read_json(input: impl BufRead) -> Result<Profile, ReadError> {
    /// Text in memory parses faster than a stream does, and is smaller than what is made of it.
    const MOST_HELD: u64 = 128 << 20;
    let (mut stream, mut start) = (GzDecoder::new(input), Vec::with_capacity(4 << 20));
    // Either way the stream is read to its end, which is where the checksum is tested.
    let parsed = match (&mut stream).take(MOST_HELD).read_to_end(&mut start)? as u64 {
        MOST_HELD => serde_json::from_reader(BufReader::new(start.chain(stream))),
        // One test of the whole is quicker than one of each string.
        _ => str::from_utf8(&start)
            .map_or_else(|_| serde_json::from_slice(&start), serde_json::from_str),
    };
    parsed.map_err(|error| match error.classify() {
        serde_json::error::Category::Io => io::Error::from(error).into(),
        serde_json::error::Category::Eof => ReadError::Truncated,
        _ => ReadError::Damaged(error.to_string()),
    })
}

/// Reads a first line of `magic` and a number, which must be from 1 to `latest`.
pub(crate) fn read_version(
    input: impl BufRead,
    magic: &str,
    latest: u32,
) -> Result<u32, ReadError> {
    let mut first_line = Vec::new();
    input.take(64).read_until(b'\n', &mut first_line)?;
    let line = first_line.strip_suffix(b"\n").ok_or(ReadError::Truncated)?;
    match str::from_utf8(line).ok().and_then(|line| line.strip_prefix(magic)?.parse().ok()) {
        Some(newer) if newer > latest => Err(ReadError::Newer(newer)),
        Some(version @ 1..) => Ok(version),
        _ => Err(ReadError::Damaged("its first line names no format".into())),
    }
}

/// Writes a whole profile.
pub fn write(output: impl Write, profile: &Profile) -> io::Result<()> {
    write_part(output, MAGIC, profile)
}

/// Writes one more run, for the end of a whole profile.
pub fn append_run(output: impl Write, run: &Profile) -> io::Result<()> {
    write_part(output, RUN_MAGIC, run)
}

fn write_part(mut output: impl Write, magic: &str, profile: &Profile) -> io::Result<()> {
    writeln!(output, "{magic}{VERSION}")?;
    let mut json = BufWriter::new(GzEncoder::new(output, QUICK_COMPRESSION));
    serde_json::to_writer(&mut json, profile)?;
    let mut output = BufWriter::new(json.into_inner()?.finish()?);
    for trace in [profile].into_iter().chain(&profile.repeats).flat_map(|run| &run.trace) {
        trace.blocks().try_for_each(|block| checked::write(&mut output, block.as_bytes()))?;
        checked::write(&mut output, &[])?;
    }
    output.flush()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Measured;
    use crate::{Identity, Launch, Node, Span, Stats};

    fn sample() -> (Profile, Vec<u8>) {
        let identity = Identity { name: "say \"hi\"\n".into(), ..Identity::default() };
        let node = Node::new(
            identity,
            Measured { calls: Some(1), host: Some(Stats::of(u64::MAX)), ..Measured::default() },
        );
        let profile = Profile { nodes: vec![node], ..Profile::default() };
        let mut bytes = Vec::new();
        write(&mut bytes, &profile).unwrap();
        (profile, bytes)
    }

    #[test]
    fn reads_what_it_wrote() {
        let (profile, bytes) = sample();
        assert_eq!(read(&bytes[..]).unwrap(), profile);
    }

    #[test]
    fn an_appended_run_counts_once_it_is_whole() {
        let (run, mut bytes) = sample();
        append_run(&mut bytes, &run).unwrap();
        let two_runs = bytes.len();
        append_run(&mut bytes, &run).unwrap();
        assert_eq!(read(&bytes[..]).unwrap(), crate::runs::join(vec![run; 3]));
        for length in two_runs + 1..bytes.len() {
            let Profile { repeats, warnings, .. } = read(&bytes[..length]).unwrap();
            assert!(repeats.len() == 1 && warnings[0].starts_with("Run 3 "), "{length}");
        }
    }

    #[test]
    fn the_sums_outlive_any_cut_or_change_in_the_trace() {
        let (sums, _) = sample();
        let launch = |ns| Launch { host: Some(Span { start_ns: ns, ns }), ..Launch::default() };
        let traced = Profile { trace: Some((0..5).map(launch).collect()), ..sums.clone() };
        let mut bytes = Vec::new();
        write(&mut bytes, &traced).unwrap();
        assert_eq!(
            (read(&bytes[..]).unwrap(), read_sums(&bytes[..]).unwrap()),
            (traced, sums.clone())
        );
        let sums_end = (0..).find(|&length| read(&bytes[..length]).is_ok()).unwrap();
        assert!(sums_end + 16 < bytes.len());
        for at in sums_end..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 0x10;
            for found in [read(&bytes[..at]), read(&changed[..]), read_sums(&changed[..])] {
                let Profile { nodes, warnings, .. } = found.unwrap();
                assert!(
                    nodes == sums.nodes && warnings[0].starts_with("The sums are whole"),
                    "{at}"
                );
            }
        }
    }

    #[test]
    fn every_cut_is_called_truncated() {
        let (_, bytes) = sample();
        for length in 0..bytes.len() {
            let result = read(&bytes[..length]);
            assert!(matches!(result, Err(ReadError::Truncated)), "{length}: {result:?}");
        }
    }

    #[test]
    fn no_changed_byte_is_read_as_another_profile() {
        let (profile, bytes) = sample();
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 0x10;
            assert!(!read(&changed[..]).is_ok_and(|other| other != profile), "{at}");
        }
    }

    #[test]
    fn refuses_a_tree_that_is_its_own_parent() {
        let (mut profile, _) = sample();
        profile.nodes[0].identity.parent = Some(0);
        let mut bytes = Vec::new();
        write(&mut bytes, &profile).unwrap();
        assert!(read(&bytes[..]).unwrap_err().to_string().contains("before its parent"));
    }
}
