//! The variables that affect GPU and HPC runtimes.
//!
//! The list is of whole names. A prefix would also let in `CUDA_API_TOKEN`, and the keys and host
//! names that MPI launchers put under `OMPI_MCA_`.

use std::env;

use super::Context;
use crate::Environment;
use crate::redact::Identity;

const GPU: &str = "
    CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER CUDA_LAUNCH_BLOCKING CUDA_MODULE_LOADING CUDA_HOME
    CUDA_PATH CUDA_ROOT CUDA_CACHE_DISABLE CUDA_CACHE_MAXSIZE CUDA_FORCE_PTX_JIT
    CUDA_DISABLE_PTX_JIT CUDA_DEVICE_MAX_CONNECTIONS CUDA_MANAGED_FORCE_DEVICE_ALLOC
    CUDA_MPS_ACTIVE_THREAD_PERCENTAGE CUDAARCHS CUDACXX CUDAHOSTCXX CUDAFLAGS NVCC_PREPEND_FLAGS
    NVCC_APPEND_FLAGS NVIDIA_VISIBLE_DEVICES NVIDIA_TF32_OVERRIDE CUBLAS_WORKSPACE_CONFIG
    NCCL_DEBUG NCCL_ALGO NCCL_PROTO NCCL_P2P_DISABLE NCCL_P2P_LEVEL NCCL_IB_DISABLE NCCL_IB_HCA
    NCCL_SHM_DISABLE NCCL_NET NCCL_NET_GDR_LEVEL NCCL_SOCKET_IFNAME NCCL_CROSS_NIC
    HIP_VISIBLE_DEVICES HIP_PLATFORM HIP_PATH HIP_LAUNCH_BLOCKING HIP_FORCE_DEV_KERNARG ROCM_PATH
    ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL GPU_MAX_HW_QUEUES AMD_SERIALIZE_KERNEL
    AMD_SERIALIZE_COPY AMD_LOG_LEVEL HSA_OVERRIDE_GFX_VERSION HSA_XNACK HSA_ENABLE_SDMA
    HSA_FORCE_FINE_GRAIN_PCIE HSA_NO_SCRATCH_RECLAIM ONEAPI_DEVICE_SELECTOR ZE_AFFINITY_MASK
    ZE_FLAT_DEVICE_HIERARCHY OCL_ICD_VENDORS OCL_ICD_FILENAMES POCL_DEVICES POCL_KERNEL_CACHE
    POCL_MAX_PTHREAD_COUNT POCL_CPU_MAX_CU_COUNT POCL_EXTRA_BUILD_FLAGS POCL_WORK_GROUP_METHOD
    OMP_TARGET_OFFLOAD OMP_DEFAULT_DEVICE ACC_DEVICE_TYPE ACC_DEVICE_NUM KOKKOS_DEVICE_ID
    KOKKOS_MAP_DEVICE_ID_BY KOKKOS_VISIBLE_DEVICES JULIA_CUDA_MEMORY_POOL JULIA_CUDA_VERSION
    JULIA_CUDA_USE_BINARYBUILDER JULIA_CUDA_USE_COMPAT JULIA_CUDA_HARD_MEMORY_LIMIT
    JULIA_CUDA_SOFT_MEMORY_LIMIT PYTORCH_CUDA_ALLOC_CONF PYTORCH_ALLOC_CONF PYTORCH_ROCM_ARCH
    TORCH_CUDA_ARCH_LIST TORCH_ALLOW_TF32_CUBLAS_OVERRIDE XLA_FLAGS JAX_PLATFORMS JAX_ENABLE_X64
    XLA_PYTHON_CLIENT_PREALLOCATE XLA_PYTHON_CLIENT_MEM_FRACTION MPICH_GPU_SUPPORT_ENABLED
    MV2_USE_CUDA I_MPI_OFFLOAD CRAY_ACCEL_TARGET";

const HOST: &str = "
    OMP_NUM_THREADS OMP_PROC_BIND OMP_PLACES OMP_SCHEDULE OMP_DYNAMIC OMP_NESTED OMP_STACKSIZE
    OMP_WAIT_POLICY OMP_THREAD_LIMIT OMP_MAX_ACTIVE_LEVELS OMP_NUM_TEAMS OMP_TEAMS_THREAD_LIMIT
    GOMP_CPU_AFFINITY GOMP_SPINCOUNT KMP_AFFINITY KMP_BLOCKTIME KMP_HW_SUBSET KMP_LIBRARY
    KOKKOS_NUM_THREADS KOKKOS_TOOLS_LIBS KOKKOS_PROFILE_LIBRARY MKL_NUM_THREADS MKL_CBWR
    MKL_THREADING_LAYER OPENBLAS_NUM_THREADS OPENBLAS_CORETYPE BLIS_NUM_THREADS RAYON_NUM_THREADS
    NUMBA_NUM_THREADS JULIA_NUM_THREADS JULIA_NUM_GC_THREADS JULIA_CPU_TARGET JULIA_EXCLUSIVE
    JULIA_LLVM_ARGS OMPI_MCA_pml OMPI_MCA_btl OMPI_MCA_mtl OMPI_MCA_osc OMPI_MCA_coll
    MPICH_ASYNC_PROGRESS MPICH_OFI_NIC_POLICY I_MPI_FABRICS I_MPI_PIN I_MPI_PIN_DOMAIN UCX_TLS
    UCX_NET_DEVICES UCX_MEMTYPE_CACHE UCX_RNDV_THRESH FI_PROVIDER FI_MR_CACHE_MONITOR CC CXX FC
    CFLAGS CXXFLAGS FFLAGS LDFLAGS RUSTFLAGS LD_LIBRARY_PATH LD_PRELOAD LOADEDMODULES PE_ENV
    SLURM_CPUS_PER_TASK SLURM_NTASKS SLURM_JOB_NUM_NODES SLURM_GPUS_ON_NODE";

/// Words that mark a definition among compiler flags as a secret.
const SECRET_MARKS: [&str; 6] = ["token", "secret", "passw", "key", "credential", "auth"];

/// Marks that count only as a whole part of a name, since PATH and BYPASS are harmless.
const SECRET_PARTS: [&str; 6] = ["pass", "passphrase", "passin", "pat", "pw", "pwd"];

/// How the tokens of well-known services start.
const TOKEN_PREFIXES: &str =
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- hf_ sk- xoxb- xoxp- pypi-AgE AKIA ASIA AIza";

pub(crate) fn is_gpu_variable(name: &str) -> bool {
    GPU.split_whitespace().any(|known| known == name)
}

pub(super) fn read(_: &Context) -> Environment {
    let identity = Identity::current();
    let set = GPU.split_whitespace().chain(HOST.split_whitespace()).filter_map(|name| {
        let value = env::var_os(name)?;
        Some((name.to_owned(), identity.hide(&without_secrets(&value.to_string_lossy()))))
    });
    Environment { variables: Some(set.collect()), ..Environment::default() }
}

/// Hides the values in `-DAPI_KEY="a b"` and `--password abc`, and tokens under any name.
fn without_secrets(value: &str) -> String {
    let mut shown = String::new();
    let mut rest = value.trim();
    let mut follows_secret_flag = false;
    while !rest.is_empty() {
        let (word, after) = rest.split_at(word_end(rest));
        // Any `=` may be the one, as in `-Xcompiler=-DKEY=abc`.
        let mut names = word.match_indices('=').map(|(at, _)| &word[..at]);
        let secret = names.find(|name| name.split(['=', ',', ' ']).any(is_secret_name));
        let mut inner = word.match_indices(char::is_whitespace).map(|(at, _)| &word[..at]);
        let flag = inner.find(|start| ends_in_secret_flag(start));
        let start = match (secret, flag) {
            _ if follows_secret_flag => Some(0),
            (secret, flag) => {
                let after_names = secret.into_iter().chain(flag).map(|name| name.len() + 1);
                after_names.chain(token_start(word)).min()
            }
        };
        match start {
            Some(start) => shown.extend([word.get(..start).unwrap_or_default(), "HIDDEN"]),
            None => shown.push_str(word),
        }
        follows_secret_flag = ends_in_secret_flag(word);
        rest = after.trim_start();
        shown.push_str(&after[..after.len() - rest.len()]);
    }
    shown
}

/// Where the first word ends, as a shell reads it. An open quote runs to the end.
fn word_end(text: &str) -> usize {
    let (mut quote, mut is_escaped) = (None, false);
    for (at, c) in text.char_indices() {
        match (quote, c) {
            (Some(open), _) if c == open && !is_escaped => quote = None,
            (None, '"' | '\'') => quote = Some(c),
            (None, _) if c.is_whitespace() && !is_escaped => return at,
            _ => {}
        }
        // A string that opens with `\"` also closes with it.
        let opened_escaped = || text[..at].contains("=\\\"");
        is_escaped = c == '\\' && !is_escaped && !(quote.is_some() && opened_escaped());
    }
    text.len()
}

fn is_secret_name(name: &str) -> bool {
    let name = name.trim_start_matches(['"', '\'']);
    let name = name.strip_prefix("-D").unwrap_or(name).to_lowercase();
    // LLVM's options speak of its passes: `-fpass-plugin`, `-print-pass-numbers`, `-run-pass`.
    let is_compiler_option = name.starts_with('-') && !name.starts_with("--");
    let parts = name.rsplit(['-', '_', '.']);
    let mut telling = parts.take(if is_compiler_option { 1 } else { usize::MAX });
    SECRET_MARKS.iter().any(|mark| name.contains(mark))
        || !matches!(&*name, "-debug-pass" | "-run-pass")
            && telling.any(|part| SECRET_PARTS.contains(&part))
}

/// Whether the next word is a secret. A definition or a path, as in `-I/opt/keys`, takes none.
fn ends_in_secret_flag(text: &str) -> bool {
    let flag = text.rsplit(char::is_whitespace).next().unwrap_or(text).trim_matches(['"', '\'']);
    let opens = |starts: &[&str]| starts.iter().any(|start| flag.starts_with(start));
    // `-ftp-password` is no compiler's.
    let ends_secretly = flag
        .rsplit_once('-')
        .is_some_and(|(start, last)| !start.is_empty() && is_secret_name(last));
    let is_complete =
        opens(&["-D", "-U", "-I", "-L", "-W"]) || opens(&["-l", "-f"]) && !ends_secretly;
    flag.starts_with('-') && !is_complete && !flag.contains(['=', '/']) && is_secret_name(flag)
}

fn token_start(word: &str) -> Option<usize> {
    let starts = word.match_indices(['=', '"', '\'', ' ', ',']).map(|(at, _)| at + 1);
    let is_token = |&at: &usize| TOKEN_PREFIXES.split(' ').any(|p| word[at..].starts_with(p));
    [0].into_iter().chain(starts).find(is_token)
}

#[cfg(test)]
mod tests {
    use super::without_secrets;

    #[test]
    fn secrets_among_flags_are_hidden() {
        for (flags, shown) in [
            ("--password hunter4 -O2", "--password HIDDEN -O2"),
            ("--pass 'a b' -O2", "--pass HIDDEN -O2"),
            ("-pass a -pass=b -pwd c", "-pass HIDDEN -pass=HIDDEN -pwd HIDDEN"),
            ("-db-pass a -ftp-password b", "-db-pass HIDDEN -ftp-password HIDDEN"),
            ("-DDB_PASS=hunter3 -DPAT=x", "-DDB_PASS=HIDDEN -DPAT=HIDDEN"),
            (r#"-DAPI_KEY="a b" -g"#, "-DAPI_KEY=HIDDEN -g"),
            (r#"-DAPI_KEY=\"a b\" -g"#, "-DAPI_KEY=HIDDEN -g"),
            (r#"-DAPI_KEY="a\" b" -g"#, "-DAPI_KEY=HIDDEN -g"),
            (r#"-DAPI_KEY="a b"#, "-DAPI_KEY=HIDDEN"),
            ("-Xcompiler=-DPASS=a", "-Xcompiler=-DPASS=HIDDEN"),
            ("-X '--token a -DB=c' -g", "-X '--token HIDDEN -g"),
            ("-DX=ghp_abc\tglpat-abc", "-DX=HIDDEN\tHIDDEN"),
        ] {
            assert_eq!(without_secrets(flags), shown);
        }
    }

    #[test]
    fn harmless_flags_stay() {
        let flags = "-DMY_PATH=/x -fpass-plugin=a.so -Rpass=inline -Rpass -DUSE_AUTH -lkeyutils \
                     -I/opt/keys -DBYPASS=1 -C passes=x -print-pass-numbers -debug-pass=Structure  -O2";
        assert_eq!(without_secrets(flags), flags);
    }
}
