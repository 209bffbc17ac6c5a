//! Which rank of which job this process is, from what its launcher has told it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::{env, fs};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub rank: u32,
    pub size: Option<u32>,
    /// The same on all ranks, and fit for a file's name. Empty if the launcher gives no id.
    pub job: String,
}

/// One launcher's variables.
struct Launcher {
    rank: &'static str,
    size: &'static str,
    ids: &'static [&'static str],
}

/// MPI's own launchers come before Slurm, whose variables they inherit inside an allocation.
const LAUNCHERS: [Launcher; 3] = [
    Launcher {
        rank: "OMPI_COMM_WORLD_RANK",
        size: "OMPI_COMM_WORLD_SIZE",
        // Open MPI 4's namespace has only 16 bits that vary; the other is random.
        ids: &[
            "PMIX_NAMESPACE",
            "OMPI_MCA_ess_base_jobid",
            "OMPI_MCA_orte_precondition_transports",
        ],
    },
    Launcher {
        rank: "PMI_RANK",
        size: "PMI_SIZE",
        ids: &["PMI_JOBID", "PALS_APID", "FLUX_JOB_ID"],
    },
    Launcher { rank: "PMIX_RANK", size: "", ids: &["PMIX_NAMESPACE"] },
];

impl Place {
    pub fn of_this_process() -> Option<Place> {
        Place::from(&|name| env::var(name).ok().filter(|it| !it.is_empty()), hydra_job)
    }

    fn from(
        variable: &dyn Fn(&str) -> Option<String>,
        hydra_job: fn() -> Option<String>,
    ) -> Option<Place> {
        let number = |name: &str| variable(name)?.parse::<u32>().ok();
        let slurm = in_slurm_step(variable);
        let Some((launcher, rank)) = LAUNCHERS.iter().find_map(|it| Some((it, number(it.rank)?)))
        else {
            return slurm;
        };
        let size = number(launcher.size).filter(|&size| size > rank);
        // `srun --mpi` speaks PMI or PMIx itself.
        let is_the_same =
            |it: &Place| it.rank == rank && size.is_none_or(|size| it.size == Some(size));
        let hydra = (launcher.rank == "PMI_RANK").then(hydra_job).flatten();
        if hydra.is_none()
            && launcher.rank.starts_with("PMI")
            && slurm.as_ref().is_some_and(is_the_same)
        {
            return slurm;
        }
        let ids = launcher.ids.iter().chain(&["SLURM_JOB_ID"]).filter_map(|name| variable(name));
        let ids: Vec<String> = ids.chain(hydra).collect();
        let mut hasher = DefaultHasher::new();
        ids.hash(&mut hasher);
        let job =
            if ids.is_empty() { String::new() } else { format!("{:010x}", hasher.finish() >> 24) };
        Some(Place { rank, size, job })
    }
}

/// A batch script has `SLURM_PROCID` too, and so has a shell on a node, but neither is a rank.
fn in_slurm_step(variable: &dyn Fn(&str) -> Option<String>) -> Option<Place> {
    /// From here on, step ids stand for the batch script, `salloc`'s shell and the like.
    const SPECIAL_STEPS: u32 = 0xffff_fff0;
    let number = |names: &[&str]| names.iter().find_map(|name| variable(name)?.parse::<u32>().ok());
    let step = number(&["SLURM_STEP_ID", "SLURM_STEPID"]).filter(|&step| step < SPECIAL_STEPS)?;
    let rank = number(&["SLURM_PROCID"]).filter(|_| variable("SLURM_PTY_PORT").is_none())?;
    let size = number(&["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"]).filter(|&size| size > rank);
    let id = number(&["SLURM_JOB_ID", "SLURM_JOBID"]).unwrap_or(0);
    // A job that is requeued keeps its id.
    let restart = number(&["SLURM_RESTART_COUNT"]).map(|count| format!("-{count}"));
    Some(Place { rank, size, job: format!("{id}.{step}{}", restart.unwrap_or_default()) })
}

/// MPICH's launcher puts no id in the environment, but every node's proxy has the address of the
/// one `mpiexec` on its command line.
fn hydra_job() -> Option<String> {
    let parent = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
    };
    let ancestors = std::iter::successors(Some(std::os::unix::process::parent_id()), parent);
    ancestors.take(16).find_map(|pid| {
        let words = fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        let mut words = words.split('\0');
        words.next().filter(|program| program.ends_with("hydra_pmi_proxy"))?;
        words.skip_while(|&word| word != "--control-port").nth(1).map(str::to_owned)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(variables: &str) -> Option<(u32, Option<u32>, String)> {
        let variable = |name: &str| {
            variables
                .split(' ')
                .find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.into()))
        };
        Place::from(&variable, || None).map(|it| (it.rank, it.size, it.job))
    }

    const STEP: &str = "SLURM_JOB_ID=7 SLURM_STEP_ID=2 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=4";

    #[test]
    fn only_a_task_of_a_step_is_slurms_rank() {
        assert_eq!(place(&format!("{STEP} SLURM_NTASKS=64")), Some((1, Some(4), "7.2".into())));
        assert_eq!(place(&format!("{STEP} SLURM_RESTART_COUNT=1")).unwrap().2, "7.2-1");
        assert_eq!(place("SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4"), None);
        assert_eq!(place("SLURM_STEP_ID=4294967290 SLURM_PROCID=0 SLURM_NTASKS=4"), None);
        assert_eq!(place(&format!("{STEP} SLURM_PTY_PORT=1")), None);
    }

    #[test]
    fn the_innermost_launcher_counts() {
        assert_eq!(place(&format!("{STEP} PMIX_RANK=1 PMIX_NAMESPACE=a")), place(STEP));
        let under_mpirun = |rank, step| {
            place(&format!("{step} OMPI_COMM_WORLD_RANK={rank} OMPI_COMM_WORLD_SIZE=8")).unwrap()
        };
        // On its own node mpirun starts the ranks itself, and on the others through a step.
        let (near, far) = (under_mpirun(0, "SLURM_JOB_ID=7"), under_mpirun(5, STEP));
        assert_eq!((near.0, far.0, far.1, far.2), (0, 5, Some(8), near.2));
        assert_ne!(place("PMIX_RANK=3 PMIX_NAMESPACE=a"), place("PMIX_RANK=3 PMIX_NAMESPACE=b"));
        assert_eq!(place("PMI_RANK=3 PMI_SIZE=2"), Some((3, None, String::new())));
        assert_eq!(place("PMI_RANK=x"), None);
    }
}
