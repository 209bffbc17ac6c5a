//! The cost of a timed launch, beside two reads of the cycle counter in the same run.
//!
//! `cargo bench -p kernscope --bench launch [-- OTHER_KOKKOS_TOOL.so]`

mod per_launch;

use std::ffi::{CStr, CString, c_char, c_void};
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, mem};

use per_launch::{LAUNCHES, ROUNDS, floor, median, ns_per_launch};

const KERNSCOPE: &str = env!("CARGO_BIN_EXE_kernscope");

/// What it shows, the way to launch, and the number of labels.
const CASES: [(&str, &str, usize); 8] = [
    ("kernel, 100 labels", "cycle", 100),
    ("kernel, 10,000 labels", "cycle", 10_000),
    ("deep, 100 labels", "deep", 100),
    ("region, 100 labels", "region", 100),
    ("kernel, 100 labels in random order", "random", 100),
    ("kernel, 10,000 labels in random order", "random", 10_000),
    ("deep, 100 labels in random order", "deep-random", 100),
    ("allocation and free, 100 labels", "allocate", 100),
];

fn main() {
    let arguments: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [tool, way, labels] = &arguments[..] {
        return println!("{}", drive(tool, way, labels.parse().unwrap()));
    }
    let folder = tempfile::tempdir().unwrap();
    let library =
        String::from_utf8(Command::new(KERNSCOPE).arg("lib").output().unwrap().stdout).unwrap();
    let tools: Vec<&str> =
        [library.trim()].into_iter().chain(arguments.iter().map(String::as_str)).collect();
    println!("ns per launch and its ratio to two counter reads (median of {ROUNDS}): {tools:?}");
    for (title, way, labels) in CASES {
        print!("{title:<40}");
        for tool in &tools {
            let round = |_| (in_new_process(folder.path(), tool, way, labels), floor());
            let rounds: Vec<(f64, f64)> = (0..ROUNDS).map(round).collect();
            let ratio = median(rounds.iter().map(|(cost, floor)| cost / floor));
            print!("{:8.1} ns {ratio:5.2}×", median(rounds.iter().map(|(cost, _)| *cost)));
        }
        println!();
    }
    println!("{:<40}{:8.1} ns", "two counter reads", median((0..ROUNDS).map(|_| floor())));
    start_up(folder.path());
}

fn in_new_process(folder: &Path, tool: &str, way: &str, labels: usize) -> f64 {
    let scratch = tempfile::tempdir_in(folder).unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    let output =
        command.args([tool, way, &labels.to_string()]).current_dir(&scratch).output().unwrap();
    String::from_utf8_lossy(&output.stdout).lines().find_map(|line| line.parse().ok()).unwrap()
}

/// A memory space, as Kokkos passes it.
#[derive(Clone, Copy)]
#[repr(C)]
struct SpaceName([u8; 64]);

type MemoryHook = unsafe extern "C" fn(SpaceName, *const c_char, *const c_void, u64);

struct Tool {
    begin: unsafe extern "C" fn(*const c_char, u32, *mut u64),
    end: unsafe extern "C" fn(u64),
    push: unsafe extern "C" fn(*const c_char),
    pop: unsafe extern "C" fn(),
    /// To allocate and to free. A timer has neither.
    memory: [Option<MemoryHook>; 2],
}

impl Tool {
    fn load(path: &str) -> Tool {
        // SAFETY: each hook has the type that Kokkos gives it.
        unsafe {
            unsafe fn hook<Hook>(library: *mut c_void, name: &CStr) -> Hook {
                // SAFETY: as above.
                unsafe {
                    mem::transmute_copy::<_, Option<Hook>>(&libc::dlsym(library, name.as_ptr()))
                        .unwrap()
                }
            }
            let library = libc::dlopen(CString::new(path).unwrap().as_ptr(), libc::RTLD_NOW);
            assert!(!library.is_null(), "cannot load {path}");
            hook::<unsafe extern "C" fn(i32, u64, u32, usize)>(library, c"kokkosp_init_library")(
                0, 20240906, 0, 0,
            );
            Tool {
                begin: hook(library, c"kokkosp_begin_parallel_for"),
                end: hook(library, c"kokkosp_end_parallel_for"),
                push: hook(library, c"kokkosp_push_profile_region"),
                pop: hook(library, c"kokkosp_pop_profile_region"),
                memory: [c"kokkosp_allocate_data", c"kokkosp_deallocate_data"]
                    .map(|name| mem::transmute_copy(&libc::dlsym(library, name.as_ptr()))),
            }
        }
    }

    #[inline(always)]
    fn launch(&self, label: &[u8; 64]) {
        let mut id = 0;
        // SAFETY: labels end in NUL, and `id` is valid to write.
        unsafe {
            (self.begin)(label.as_ptr().cast(), 1 << 24, &mut id);
            (self.end)(id);
        }
    }

    fn allocate_and_free(&self, label: &[u8; 64], number: usize) {
        let mut space = SpaceName([0; 64]);
        space.0[..4].copy_from_slice(b"Host");
        for hook in self.memory.iter().flatten() {
            // SAFETY: labels end in NUL, and a tool does not read the block.
            unsafe {
                hook(space, label.as_ptr().cast(), ((number + 1) << 20) as *const c_void, 4096)
            };
        }
    }

    fn within(&self, label: &[u8; 64], work: impl FnOnce()) {
        // SAFETY: labels end in NUL.
        unsafe { (self.push)(label.as_ptr().cast()) };
        work();
        // SAFETY: it takes nothing.
        unsafe { (self.pop)() };
    }

    #[inline(never)]
    fn launch_through(&self, wrappers: usize, label: &[u8; 64]) {
        if wrappers > 1 {
            self.launch_through(wrappers - 1, label)
        } else {
            self.launch(label)
        }
        black_box(wrappers);
    }
}

fn drive(path: &str, way: &str, count: usize) -> f64 {
    let tool = Tool::load(path);
    let label = |number: usize| {
        let text = format!(
            "boundary_communication.cpp::{}::SendBoundaryBufs",
            100 + number * 7919 % 100_003
        );
        std::array::from_fn(|at| text.as_bytes().get(at).copied().unwrap_or(0))
    };
    let labels: Vec<[u8; 64]> = (0..count).map(label).collect();
    let mut state = 1u64;
    let mut random = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize
    };
    let is_deep = way.starts_with("deep");
    let order: Vec<(usize, bool)> = (0..LAUNCHES)
        .map(|at| if way.ends_with("random") { random(at) } else { at })
        .map(|at| if is_deep { (at / 2 % count, at % 2 == 0) } else { (at % count, false) })
        .collect();
    let is_region = way == "region";
    let launch_all = || {
        for &(number, is_first_site) in &order {
            // Kokkos passes a temporary, so the address says nothing about the label.
            let label = &black_box(labels[number]);
            match (is_deep, is_first_site) {
                (true, true) => tool.launch_through(black_box(8), label),
                (true, false) => _ = black_box((tool.launch_through(black_box(8), label), 2)),
                _ if is_region => tool.within(label, || {}),
                _ => tool.launch(label),
            }
        }
    };
    if way == "allocate" {
        let all = || order.iter().for_each(|&(at, _)| tool.allocate_and_free(&labels[at], at));
        return [ns_per_launch(all), ns_per_launch(all)][1];
    }
    let mut cost = 0.0;
    // The first pass, in which each label is new, is not the one that counts.
    tool.within(&label(count), || (0..black_box(2)).for_each(|_| cost = ns_per_launch(launch_all)));
    cost
}

/// What `run` adds to a small program: starting, naming the sites, saving and printing.
fn start_up(folder: &Path) {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/openmp.cpp");
    let build = Command::new("c++")
        .args(["-O2", "-g", "-fopenmp", source, "-o", "app"])
        .current_dir(folder)
        .status();
    assert!(build.unwrap().success());
    let ms = |words: &[&str]| {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(folder).env("OMP_WAIT_POLICY", "passive");
        let start = Instant::now();
        assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
        start.elapsed().as_secs_f64() * 1e3
    };
    let added = (0..31).map(|_| ms(&[KERNSCOPE, "run", "-o", "p.ksp", "./app"]) - ms(&["./app"]));
    println!("{:<40}{:8.1} ms", "`run` adds to a small C++ program", median(added));
}
