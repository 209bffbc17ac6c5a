//! Gives each sample its site.

use kernscope_site::{Activity, Frame, Site};

use super::Named;
use crate::call_role::CallRole;
use crate::model::{Kind, Profile};
use crate::samples::{SampledPlace, SampledTime};

/// How the names begin that the Python package gives to Numba's loops.
const NUMBA_LOOP: &str = "numba ";

/// The samples of one stack, with their site.
#[derive(Debug, Clone, Copy)]
pub struct NamedSample<'a> {
    /// An index of [`Profile::samples`].
    pub index: usize,
    /// Where they were taken.
    pub place: SampledPlace,
    /// What they stand for.
    pub time: SampledTime,
    /// The innermost line that is the user's. Its `via` is an activity's name, if they have one.
    pub site: &'a Site,
    /// Whether a kernel was open.
    pub in_kernel: bool,
    /// Whether a kernel or a call was.
    pub in_launch: bool,
    /// Whether they are the lead thread's, outside every kernel and call.
    pub is_host_code: bool,
}

pub(super) struct SampleNames {
    sites: Vec<Site>,
    /// For each node: the innermost kernel at or around it, and whether a kernel or a call is.
    launches: Vec<(Option<u32>, bool)>,
}

impl SampleNames {
    fn launches_at(&self, place: SampledPlace) -> (Option<u32>, bool) {
        place.node.map_or((None, false), |node| self.launches[node as usize])
    }

    /// A team's other threads have nothing on their stacks but the region, so its callers are added.
    fn stack(&self, profile: &Profile, place: SampledPlace) -> Vec<u32> {
        let frames = |stack: Option<u32>| stack.map_or(&[][..], |at| &profile.stacks[at as usize]);
        let own = frames(place.stack);
        let kernel = self.launches_at(place).0.map(|node| &profile.nodes[node as usize].identity);
        match kernel {
            // The loop's line is on no stack. It stands for Numba's machine code and pool of threads.
            Some(kernel) if kernel.name.starts_with(NUMBA_LOOP) => {
                let frame = |at: &&u32| &profile.frames[**at as usize];
                let called = own.iter().take_while(|at| frame(at).module.is_some());
                let callers = own.iter().skip_while(|at| !frame(at).is_script());
                called.chain(frames(kernel.stack)).chain(callers).copied().collect()
            }
            Some(kernel) if !place.is_lead => [own, frames(kernel.stack)].concat(),
            _ => own.to_vec(),
        }
    }
}

impl<'a> Named<'a> {
    fn sample_names(&self) -> &SampleNames {
        self.sample_names.get_or_init(|| {
            let profile = self.profile;
            let mut names = SampleNames { sites: Vec::new(), launches: Vec::new() };
            for (index, identity) in (0..).zip(profile.nodes.iter().map(|node| &node.identity)) {
                let around =
                    identity.parent.map_or((None, false), |it| names.launches[it as usize]);
                let kernel = (identity.kind == Kind::Kernel).then_some(index).or(around.0);
                let is_call = around.1 || CallRole::of(identity).is_some();
                names.launches.push((kernel, kernel.is_some() || is_call));
            }
            let site = |place: SampledPlace| {
                let site = self.origins.site(&profile.frames, &names.stack(profile, place));
                match place.activity.filter(|&it| it != Activity::Waiting) {
                    Some(activity) if site.file.is_some() => {
                        Site { via: Some(activity.name().into()), ..site }
                    }
                    Some(activity) => Site { via: Some(activity.name().into()), ..Site::default() },
                    None => site,
                }
            };
            names.sites = profile.samples.iter().map(|sample| site(sample.place)).collect();
            names
        })
    }

    /// The profile's samples that have any time.
    pub fn samples(&self) -> impl Iterator<Item = NamedSample<'_>> {
        let names = self.sample_names();
        let all = self.profile.samples.iter().enumerate().filter(|it| it.1.time.elapsed_ns() > 0);
        all.map(|(index, sample)| {
            let (place, (kernel, in_launch)) = (sample.place, names.launches_at(sample.place));
            let (in_kernel, is_host_code) = (kernel.is_some(), place.is_lead && !in_launch);
            NamedSample {
                index,
                place,
                time: sample.time,
                site: &names.sites[index],
                in_kernel,
                in_launch,
                is_host_code,
            }
        })
    }

    /// The sum of the lead thread's samples.
    pub fn lead_time(&self) -> SampledTime {
        self.samples().filter(|it| it.place.is_lead).map(|it| it.time).sum()
    }

    /// The part of that outside every kernel and call.
    pub fn host_code_time(&self) -> SampledTime {
        self.samples().filter(|it| it.is_host_code).map(|it| it.time).sum()
    }

    /// The site of the profile's sample at `index`.
    pub fn sample_site(&self, index: usize) -> &Site {
        &self.sample_names().sites[index]
    }

    /// The frames of a sample that are in the user's own code, innermost first.
    pub fn users_frames(&self, sample: &NamedSample) -> Vec<&'a Frame> {
        let names = self.sample_names();
        self.origins.users_frames(&self.profile.frames, &names.stack(self.profile, sample.place))
    }

    /// Likewise, of the node at `index`.
    pub fn callers_of(&self, index: usize) -> Vec<&'a Frame> {
        self.users_frames_of_stack(self.profile.nodes[index].identity.stack)
    }
}
