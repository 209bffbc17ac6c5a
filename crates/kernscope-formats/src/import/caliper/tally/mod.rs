//! Adds up Caliper's records by rank and place.

mod tree;

use std::collections::BTreeMap;

use kernscope_profile::{Histogram, Identity, Kind, Launch, MAX_DEPTH, Span, Stats};
use rustc_hash::FxHashMap;

use super::metric::{CaliperMetric, Figures, ValueFormat};
use super::rajaperf::{self, RepeatedWork};
use crate::import::kokkos;
use crate::reading::text::number::WrittenUnit;
use crate::reading::{Cause, names};

/// An index of the places, each of which is a path of regions.
pub type RegionPath = u32;

/// What a record is about.
#[derive(Debug, Clone, Copy, Default)]
pub struct RecordContext {
    pub place: Option<RegionPath>,
    pub rank: Option<u32>,
    /// Indices of the texts.
    pub kernel: Option<u32>,
    pub activity: Option<u32>,
    pub kokkos_type: Option<u32>,
    pub edge: Option<Edge>,
    /// Whether it belongs to another channel of a Spot file, which times the same regions again.
    pub is_aside: bool,
}

impl RecordContext {
    /// This one, with what it lacks taken from `other`.
    #[inline]
    pub fn or(self, other: RecordContext) -> RecordContext {
        RecordContext {
            place: self.place.or(other.place),
            rank: self.rank.or(other.rank),
            kernel: self.kernel.or(other.kernel),
            activity: self.activity.or(other.activity),
            kokkos_type: self.kokkos_type.or(other.kokkos_type),
            edge: self.edge.or(other.edge),
            is_aside: self.is_aside || other.is_aside,
        }
    }
}

/// In a trace, the event of a region that caused a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edge {
    /// The record's place is the region's parent.
    Begin,
    /// The record's place is the region.
    End,
}

#[derive(Default)]
struct RegionFigures {
    figures: Figures,
    /// From a trace's begins and ends.
    visits: Option<Stats>,
    histogram: Histogram,
    work: Option<RepeatedWork>,
}

#[derive(Default)]
pub struct CaliperTally {
    /// With parents before their children, and each one's depth.
    places: Vec<(Identity, usize)>,
    place_indices: FxHashMap<Identity, RegionPath>,
    texts: Vec<String>,
    cells: FxHashMap<(Option<u32>, Option<RegionPath>), RegionFigures>,
    activities: FxHashMap<[Option<u32>; 3], RegionPath>,
    /// In a trace, when each open region began. A thread's records come together.
    open: Vec<Option<f64>>,
    unclosed: usize,
    thread: u64,
    last_offset: f64,
    trace: Option<Vec<Launch>>,
    pub globals: BTreeMap<String, String>,
    /// The unit that the times with no stated one seem to have.
    guessed_unit: Option<WrittenUnit>,
    /// What the record that is being read states of its work.
    stated_work: Option<RepeatedWork>,
    has_several_passes: bool,
}

impl CaliperTally {
    pub fn new(keeps_trace: bool) -> Self {
        CaliperTally { trace: keeps_trace.then(Vec::new), ..CaliperTally::default() }
    }

    /// The place named `label` in `parent`, as a value of the nested attribute `attribute`.
    pub fn place(
        &mut self,
        parent: Option<RegionPath>,
        attribute: &str,
        label: &str,
    ) -> Result<RegionPath, Cause> {
        let identity = match attribute {
            "mpi.function" => names::api(label, Some("MPI")),
            "cupti.runtimeAPI" | "cupti.driverAPI" => names::api(label, Some("CUDA")),
            "rocm.api" => names::api(label, Some("HIP")),
            "path" if names::is_api(label) => names::api(label, None),
            _ => {
                let kinds = [Kind::Kernel, Kind::Copy, Kind::Fence, Kind::Api];
                let kind = kinds
                    .into_iter()
                    .find(|kind| attribute.strip_prefix("kernscope.") == Some(kind.name()));
                let operation =
                    (kind.is_none() && attribute != "path").then(|| attribute.to_owned());
                let scope = if attribute == "subkernel" { Kind::Subkernel } else { Kind::Region };
                Identity {
                    operation,
                    ..names::labelled(kind.unwrap_or(scope), label, Some("Caliper"))
                }
            }
        };
        self.intern(Identity { parent, ..identity })
    }

    fn intern(&mut self, identity: Identity) -> Result<RegionPath, Cause> {
        let depth = self.depth(identity.parent) + 1;
        if depth > MAX_DEPTH {
            return Err(Cause::TooDeep);
        }
        Ok(*self.place_indices.entry(identity).or_insert_with_key(|identity| {
            self.places.push((identity.clone(), depth));
            self.places.len() as RegionPath - 1
        }))
    }

    fn depth(&self, place: Option<RegionPath>) -> usize {
        place.map_or(0, |place| self.places[place as usize].1)
    }

    /// Puts a value into `figures`.
    #[inline]
    pub fn set(&mut self, figures: &mut Figures, reading: ValueFormat, value: f64) {
        // Early versions counted whole microseconds, and later ones seconds.
        if reading.metric.is_time()
            && reading.unit.is_none()
            && self.guessed_unit != Some(WrittenUnit::SECOND)
        {
            self.guessed_unit = Some(if value.fract() == 0.0 {
                WrittenUnit::MICROSECOND
            } else {
                WrittenUnit::SECOND
            });
        }
        figures.set(reading, value);
    }

    /// Applies an attribute that is neither nested nor a metric to `context`.
    pub fn qualify(&mut self, context: &mut RecordContext, attribute: &str, value: &str) {
        let text = match attribute {
            "cupti.kernel.name" | "rocm.kernel.name" => &mut context.kernel,
            "cupti.activity.kind" | "rocm.activity" => &mut context.activity,
            "kernel_type" => &mut context.kokkos_type,
            "mpi.rank" => return context.rank = value.parse().ok(),
            "spot.channel" => return context.is_aside = value != "regionprofile",
            "cmdline" => return self.has_several_passes |= rajaperf::has_several_passes(value),
            _ if attribute.ends_with("/Rep") || attribute.ends_with("Reps") => {
                return self.stated_work.get_or_insert_default().note(attribute, value);
            }
            _ => return,
        };
        let known = self.texts.iter().rev().take(64).position(|text| text == value);
        self.texts.extend(known.is_none().then(|| value.to_owned()));
        *text = Some((self.texts.len() - 1 - known.unwrap_or(0)) as u32);
    }

    #[inline]
    pub fn add(&mut self, context: RecordContext, figures: &mut Figures) -> Result<(), Cause> {
        let stated_work = self.stated_work.take();
        if context.is_aside {
            return Ok(());
        }
        let is_call = |place: RegionPath| self.places[place as usize].0.kind == Kind::Api;
        let is_activity = context.kernel.or(context.activity).is_some();
        if is_activity || figures.has_device() && context.place.is_some_and(is_call) {
            let place = self.activity(context)?;
            self.cells
                .entry((context.rank, Some(place)))
                .or_default()
                .figures
                .add(&figures.take_device());
            // Any host time in an activity's own record is in another record too.
            if is_activity {
                return Ok(());
            }
        }
        if let Some((sort, place)) = context.kokkos_type.zip(context.place) {
            self.mark_as_kokkos(place, sort);
        }
        let visit = context
            .edge
            .and_then(|edge| self.follow(edge, context, figures.sum(CaliperMetric::Offset)));
        let cell = self.cells.entry((context.rank, context.place)).or_default();
        cell.figures.add(figures);
        cell.work = cell.work.or(stated_work);
        if let Some(visit) = visit {
            cell.visits = Some(cell.visits.unwrap_or(Stats::EMPTY).merged(visit));
            visit.min_ns.into_iter().for_each(|ns| cell.histogram.add(ns));
        }
        Ok(())
    }

    /// The kernel or copy that a record times, beside the call that launched it.
    fn activity(&mut self, context: RecordContext) -> Result<RegionPath, Cause> {
        let key = [context.place, context.kernel, context.activity];
        if let Some(&place) = self.activities.get(&key) {
            return Ok(place);
        }
        let mut parent = context.place;
        while let Some((call, _)) =
            parent.map(|it| &self.places[it as usize]).filter(|it| it.0.kind == Kind::Api)
        {
            parent = call.parent;
        }
        let [kernel, sort] =
            [context.kernel, context.activity].map(|text| text.map(|it| &*self.texts[it as usize]));
        let identity = match (kernel, sort.unwrap_or_default()) {
            (Some(name), _) => names::kernel(name, None),
            (None, "") => names::labelled(Kind::Region, "[kernels and copies]", None),
            (None, sort) if sort.to_lowercase().contains("kernel") => {
                names::labelled(Kind::Kernel, "[unnamed kernels]", None)
            }
            (None, sort) => names::labelled(Kind::Copy, &format!("[{sort}]"), None),
        };
        let place = self.intern(Identity { parent, ..identity })?;
        Ok(*self.activities.entry(key).or_insert(place))
    }

    /// As a Kokkos tool, Caliper makes a region of each kernel, with its type beside it.
    fn mark_as_kokkos(&mut self, place: RegionPath, sort: u32) {
        let (identity, sort) = (&mut self.places[place as usize].0, &self.texts[sort as usize]);
        if identity.kind == Kind::Region && sort.contains("parallel_") {
            *identity =
                Identity { parent: identity.parent, ..kokkos::identity(sort, &identity.name) };
        }
    }

    /// Notes a begin or an end, and at an end gives the visit that it closes.
    #[inline]
    fn follow(&mut self, edge: Edge, context: RecordContext, offset: Option<f64>) -> Option<Stats> {
        let depth = self.depth(context.place);
        if edge == Edge::Begin {
            self.thread += u64::from(depth == 0 && offset.is_some_and(|it| it < self.last_offset));
            self.unclosed += self.open.len().saturating_sub(depth);
            self.open.resize(depth, None);
            self.open.push(offset);
            return None;
        }
        self.open.resize(depth, None);
        let Some((start, end)) = self.open.pop().flatten().zip(offset) else {
            return Some(names::totals(Some(1), 0));
        };
        self.last_offset = end;
        let span = Span { start_ns: start as u64, ns: (end - start) as u64 };
        if let Some((trace, node)) = self.trace.as_mut().zip(context.place) {
            let (process, thread) = (context.rank, Some(self.thread));
            trace.push(Launch { node, process, thread, host: Some(span), ..Launch::default() });
        }
        Some(Stats::of(span.ns))
    }
}
