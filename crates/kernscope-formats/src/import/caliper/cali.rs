//! The `.cali` format: a record a line, with no header and no end mark.
//!
//! A `node` is a value of an attribute, with a parent. One whose attribute is 8 defines an attribute,
//! whose properties and unit are its ancestors. A `ctx` is a measurement: nodes, each standing for
//! its ancestors too, and values of its own. The values of nested attributes are the path.

use std::rc::Rc;

use kernscope_profile::{Lack, Profile};
use rustc_hash::FxHashMap;

use super::metric::{Figures, ValueFormat};
use super::record::{CaliRecord, WholeNumbers, unescape, values};
use super::tally::{CaliperTally, Edge, RecordContext};
use crate::reading::Cause;
use crate::reading::error::excerpt;
use crate::reading::input::Input;
use crate::reading::text::for_each_line;
use crate::reading::text::number::integer;

const MARK: &[u8] = b"__rec=";
/// What every file has near its start.
pub const NODE: &str = "__rec=node,";

/// Ids below this are implied.
const FIRST_ID: u64 = 12;
const NAME: u64 = 8;
const PROPERTIES: u64 = 10;

const HIDDEN: u64 = 128;
const NESTED: u64 = 256;
const GLOBAL: u64 = 512;

/// What the ancestors of an attribute's node say of it.
#[derive(Clone, Default)]
struct Traits {
    properties: u64,
    alias: Option<String>,
    unit: Option<String>,
    /// For the attribute of a region's begin or end: the region's own.
    event_of: Option<u64>,
}

struct Attribute {
    name: String,
    traits: Traits,
    reading: Option<ValueFormat>,
}

#[derive(Clone, Default)]
struct CaliNode {
    context: RecordContext,
    traits: Option<Rc<Traits>>,
    /// The last global among it and its ancestors.
    global: Option<usize>,
}

struct CaliReader {
    nodes: FxHashMap<u64, CaliNode>,
    attributes: FxHashMap<u64, Attribute>,
    /// Names and values, each with the global before it.
    globals: Vec<(String, String, Option<usize>)>,
    tally: CaliperTally,
    line: u64,
}

/// Whether a line among the first begins like a record, perhaps after the program's own output.
pub fn is_start(input: &Input) -> bool {
    input.head().starts_with(MARK) || input.mentions(NODE)
}

pub fn read(input: Input, keeps_trace: bool) -> Result<Profile, Cause> {
    let (nodes, attributes, globals) = Default::default();
    let mut reader =
        CaliReader { nodes, attributes, globals, tally: CaliperTally::new(keeps_trace), line: 0 };
    reader.nodes.extend((0..FIRST_ID).map(|id| (id, CaliNode::default())));
    let (mut cut_at, mut has_globals) = (None, false);
    let mut numbers = WholeNumbers::default();
    for_each_line(input, |number, line, has_ending| {
        reader.line = number;
        if has_ending
            && let Some(added) = numbers.read(line).and_then(|()| reader.add_numbers(&numbers))
        {
            return added;
        }
        let start = if line.starts_with(MARK) { Some(0) } else { memchr::memmem::find(line, MARK) };
        let record = CaliRecord::parse(start.map_or(&[], |start| &line[start..]));
        has_globals |= record.sort == Some(b"globals");
        let added = reader.add(&record);
        // Without its ending, a last line may have lost digits.
        if !has_ending && (added.is_err() || !has_globals) {
            cut_at = Some(number);
            return Ok(());
        }
        added
    })?;
    let mut profile = reader.tally.finish().map_err(|cause| match cut_at {
        Some(line) if cause.is_no_profile() => {
            Cause::Truncated(format!("line {line}, before its first time"))
        }
        _ => cause,
    })?;
    let is_by_caliper = reader.attributes.values().any(|it| it.name.contains("duration"));
    if let Some(line) = cut_at {
        profile.leave_out(
            Lack::Launches,
            format!("The file stops within line {line}, so it may be truncated and lack records."),
        );
    } else if is_by_caliper && !has_globals {
        profile.leave_out(
            Lack::Launches,
            "The file lacks the globals with which Caliper ends one, so it may be truncated.",
        );
    }
    Ok(profile)
}

impl CaliReader {
    #[inline]
    fn add(&mut self, record: &CaliRecord) -> Result<(), Cause> {
        match record.sort.unwrap_or_default() {
            b"ctx" => self.add_measurement(record),
            b"node" => self.add_node(record),
            b"globals" => self.add_globals(record),
            _ => Ok(()),
        }
    }

    #[cold]
    fn fault(&self, expected: &str, found: &[u8]) -> Cause {
        let found = excerpt(&String::from_utf8_lossy(found));
        Cause::at_line(self.line, format!("expected {expected}, found {found}"))
    }

    #[inline]
    fn id(&self, text: Option<&[u8]>) -> Result<u64, Cause> {
        let text = text.unwrap_or_default().trim_ascii_end();
        integer(text).ok_or_else(|| self.fault("an id", text))
    }

    #[inline]
    fn node(&self, id: &[u8]) -> Result<&CaliNode, Cause> {
        self.nodes
            .get(&self.id(Some(id))?)
            .ok_or_else(|| self.fault("the id of an earlier node", id))
    }

    fn add_node(&mut self, record: &CaliRecord) -> Result<(), Cause> {
        let (id, attribute) = (self.id(record.id)?, self.id(record.attributes)?);
        let mut node =
            record.parent.map_or(Ok(CaliNode::default()), |id| self.node(id).cloned())?;
        let value = unescape(record.data.unwrap_or_default());
        let traits = || node.traits.as_deref().cloned().unwrap_or_default();
        let described =
            match (attribute, self.attributes.get(&attribute).map(|it| it.name.as_str())) {
                (NAME, _) => {
                    let traits = traits();
                    let reading =
                        ValueFormat::of(&value, traits.alias.as_deref(), traits.unit.as_deref());
                    let reading = reading.filter(|_| traits.properties & HIDDEN == 0);
                    self.attributes
                        .insert(id, Attribute { name: value.to_string(), traits, reading });
                    None
                }
                (PROPERTIES, _) => Some(Traits { properties: self.id(record.data)?, ..traits() }),
                (_, Some("attribute.alias")) => {
                    Some(Traits { alias: Some(value.to_string()), ..traits() })
                }
                (_, Some("attribute.unit" | "time.unit")) => {
                    Some(Traits { unit: Some(value.to_string()), ..traits() })
                }
                (_, Some("cali.event.begin" | "cali.event.end" | "cali.event.attr.id")) => {
                    Some(Traits { event_of: value.parse().ok(), ..traits() })
                }
                (..FIRST_ID, _) => None,
                _ => self.apply(&mut node, attribute, &value).map(|()| None)?,
            };
        node.traits = described.map(Rc::new).or(node.traits);
        self.nodes.insert(id, node);
        Ok(())
    }

    /// Adds a value of an ordinary attribute to what `node` stands for.
    fn apply(&mut self, node: &mut CaliNode, attribute: u64, value: &str) -> Result<(), Cause> {
        let unknown = || Cause::at_line(self.line, format!("attribute {attribute} is not defined"));
        let Attribute { name, traits, .. } = self.attributes.get(&attribute).ok_or_else(unknown)?;
        let context = &mut node.context;
        if traits.properties & (NESTED | HIDDEN) == NESTED && name != "kernel_type" {
            context.place = Some(self.tally.place(context.place, name, value)?);
        } else if let Some((event, subject)) =
            name.split_once('#').filter(|it| it.0.starts_with("event."))
        {
            // A region's attribute may be defined only after its first begin.
            let region = traits.event_of.and_then(|id| self.attributes.get(&id));
            let is_nested = region.map_or(!subject.starts_with("iteration#"), |it| {
                it.traits.properties & NESTED != 0
            });
            let edges = [("event.begin", Edge::Begin), ("event.end", Edge::End)];
            context.edge = edges.into_iter().find(|it| it.0 == event && is_nested).map(|it| it.1);
        } else if traits.properties & GLOBAL != 0 {
            self.globals.push((name.clone(), value.to_owned(), node.global));
            node.global = Some(self.globals.len() - 1);
        }
        self.tally.qualify(context, name, value);
        Ok(())
    }

    #[inline]
    fn add_measurement(&mut self, record: &CaliRecord) -> Result<(), Cause> {
        let mut node = CaliNode::default();
        for id in values(record.references) {
            node.context = self.node(id)?.context.or(node.context);
        }
        let (mut figures, mut data) = (Figures::default(), values(record.data));
        for id in values(record.attributes) {
            let value = data.next().ok_or_else(|| {
                self.fault("a value for each attribute", record.data.unwrap_or_default())
            })?;
            let id = self.id(Some(id))?;
            match self.attributes.get(&id).and_then(|attribute| attribute.reading) {
                Some(reading) => {
                    let value =
                        number(value).ok_or_else(|| self.fault("a number of at least 0", value))?;
                    self.tally.set(&mut figures, reading, value);
                }
                None => self.apply(&mut node, id, &unescape(value))?,
            }
        }
        self.tally.add(node.context, &mut figures)
    }

    /// Like [`Self::add_measurement`], to which it leaves a record with anything but metrics.
    #[inline]
    fn add_numbers(&mut self, record: &WholeNumbers) -> Option<Result<(), Cause>> {
        let (mut context, mut figures) = (RecordContext::default(), Figures::default());
        for id in &record.references {
            context = self.nodes.get(id)?.context.or(context);
        }
        for (id, &value) in record.attributes.iter().zip(&record.data) {
            self.tally.set(&mut figures, self.attributes.get(id)?.reading?, value as f64);
        }
        Some(self.tally.add(context, &mut figures))
    }

    fn add_globals(&mut self, record: &CaliRecord) -> Result<(), Cause> {
        let mut own = CaliNode::default();
        for (id, value) in values(record.attributes).zip(values(record.data)) {
            self.apply(&mut own, self.id(Some(id))?, &unescape(value))?;
        }
        let chains = values(record.references).map(|id| Ok(self.node(id)?.global));
        for last in chains.chain([Ok(own.global)]).collect::<Result<Vec<_>, Cause>>()? {
            for at in std::iter::successors(last, |&at| self.globals[at].2) {
                let (name, value, _) = &self.globals[at];
                if super::is_shareable(name) {
                    self.tally.globals.entry(name.clone()).or_insert_with(|| value.clone());
                }
            }
        }
        Ok(())
    }
}

#[inline]
fn number(text: &[u8]) -> Option<f64> {
    let real = || {
        str::from_utf8(text)
            .ok()?
            .trim_end()
            .parse::<f64>()
            .ok()
            .filter(|it| it.is_finite() && *it >= 0.0)
    };
    integer::<u64>(text).map(|whole| whole as f64).or_else(real)
}
