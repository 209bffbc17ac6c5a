//! Reads what people paste into bug reports. One paste may hold the output of several tools,
//! with prompts, Markdown and prose around them, and may stop anywhere.

mod cuda_jl;
mod nvidia_report;
mod nvidia_table;
mod rocm_smi;
mod rocminfo;
mod snapshot;

pub(crate) use self::nvidia_report::read_xml as read_nvidia_xml;
pub use self::snapshot::heading;
use crate::{Environment, InputError, Source};

/// A reader gives nothing for text that is not its tool's. The fullest come first.
const READERS: [fn(&str) -> Option<Environment>; 7] = [
    snapshot::read,
    nvidia_report::read_xml,
    nvidia_report::read_text,
    nvidia_table::read,
    cuda_jl::read,
    rocminfo::read,
    rocm_smi::read,
];

/// All that the known tools say in `source`, or nothing if none of them wrote it.
pub(crate) fn read(source: &Source) -> Result<Option<Environment>, InputError> {
    let mut parts = READERS.iter().filter_map(|read| read(&source.text));
    let Some(mut environment) = parts.next() else { return refuse_failure(source).map(|()| None) };
    parts.for_each(|part| environment.absorb(part));
    if environment.machine.is_empty() && environment.gpus.is_empty() && environment.locks.is_empty()
    {
        let last = source.text.lines().count();
        return Err(source.error(last, "the output stops before it names a driver or a GPU"));
    }
    if let Some(count) = environment.gpu_count.filter(|&count| count > environment.gpus.len()) {
        let described = environment.gpus.len();
        environment.gaps.push(format!("The text describes {described} of its {count} GPUs."));
    }
    environment.gpus.iter_mut().for_each(crate::Gpu::infer_capability);
    Ok(Some(environment))
}

fn refuse_failure(source: &Source) -> Result<(), InputError> {
    let failures = ["NVIDIA-SMI has failed", "Failed to initialize NVML", "No devices were found"];
    let failed = source.lines().find(|(_, line)| failures.iter().any(|text| line.contains(text)));
    failed.map_or(Ok(()), |(number, line)| {
        Err(source.error(number, format!("nvidia-smi gave only an error: {}", line.trim())))
    })
}

/// Takes away quote marks, colours and the odd spaces of web pages.
pub(crate) fn tidy(source: &Source) -> Source {
    let text = &source.text;
    let mut tidied = String::with_capacity(text.len());
    for mut line in text.split_inclusive('\n') {
        while let Some(rest) = line.strip_prefix(['>', '│']) {
            line = rest.strip_prefix(' ').unwrap_or(rest);
        }
        let mut pieces = line.split("\x1b[");
        tidied.extend(pieces.next());
        tidied.extend(pieces.map(|piece| piece.split_once('m').map_or(piece, |(_, rest)| rest)));
    }
    if !tidied.is_ascii() {
        tidied =
            tidied.replace(['\u{a0}', '\u{202f}'], " ").replace('\u{200b}', "").replace('…', "...");
    }
    Source { path: source.path.clone(), text: tidied }
}

/// The insides of the Markdown code blocks, each on the lines where it stood.
pub(crate) fn code_blocks(source: &Source) -> Vec<Source> {
    let is_fence = |line: &str| line.trim_start().starts_with("```");
    let mut lines = source.lines();
    let mut blocks = Vec::new();
    while let Some((opening, _)) = lines.find(|(_, line)| is_fence(line)) {
        let inside = lines.by_ref().map(|(_, line)| line).take_while(|line| !is_fence(line));
        let padded: Vec<&str> = std::iter::repeat_n("", opening).chain(inside).collect();
        blocks.push(Source::new(&source.path, padded.join("\n")));
    }
    blocks
}

/// The lines that surely hold their whole value. The last one may have been cut anywhere.
fn whole_lines(text: &str) -> std::str::Lines<'_> {
    text[..text.rfind('\n').unwrap_or(0)].lines()
}

/// A `name: value` line, both trimmed.
fn pair(line: &str) -> Option<(&str, &str)> {
    line.split_once(':').map(|(name, value)| (name.trim(), value.trim()))
}

/// The word that follows `label` in `line`.
fn word_after<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    line.split_once(label)?.1.split_whitespace().next().map(|word| word.trim_end_matches(','))
}

const CUT_SHORT: &str = "is cut short, so it may leave out GPUs.";
