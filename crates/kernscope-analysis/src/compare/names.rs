//! Names without what changes when source moves or another tool prints them.

use std::sync::LazyLock;

use kernscope_site::demangle::without_julia_counter;
use kernscope_site::{Site, ordinals};
use regex::Regex;

/// Each group is a part that follows the source too, in the names that a profile has.
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\((?:lambda|unnamed \w+) at ([^()]*)\)",
        r"__omp_offloading_([0-9a-f]+_[0-9a-f]+)_",
        r"_l(\d+)$",
        // nvcc's extended lambdas, and PyTorch's generated kernels.
        r", ?(?:\(unsigned int\)(\d+)|(\d+)u)>",
        r"^triton_\w+?_(\d+)$",
    ];
    Regex::new(&forms.join("|")).expect("the forms are regular expressions")
});

/// A name that stays the same from build to build, and the numbers that were taken out of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Stable {
    /// Empty for a label that only says where it is.
    pub name: String,
    pub ordinals: Vec<u64>,
}

pub(super) fn stable(name: &str) -> Stable {
    if Site::from_label(name).is_some() {
        return Stable::default();
    }
    let name = without_julia_counter(name).unwrap_or(name);
    let name = name.strip_prefix("void ").unwrap_or(name);
    let name = name.strip_suffix(" [clone .kd]").or(name.strip_suffix(".kd")).unwrap_or(name);
    let (mut stable, mut done) = (Stable::default(), 0);
    // Most names have no such part, and that is much quicker to learn than where the parts are.
    let found = NUMBERED.is_match(name).then(|| NUMBERED.captures_iter(name)).into_iter().flatten();
    let parts = found.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range()));
    let mut parts: Vec<_> = parts.chain(ordinals::find(name)).collect();
    parts.sort_by_key(|part| part.start);
    for part in parts {
        // A lambda's path can hold anything.
        let Some(before) = name.get(done..part.start) else { continue };
        stable.name += before;
        done = part.end;
        let numbers = name[part].split(|c: char| !c.is_ascii_digit());
        stable.ordinals.extend(numbers.filter_map(|number| number.parse::<u64>().ok()));
    }
    stable.name += &name[done..];
    stable.name.retain(|c| c != ' ');
    stable
}

/// `sweep` for the stable form of `void grid::sweep<float>(int)`.
pub(super) fn bare(stable: &str) -> &str {
    let start =
        stable.rfind("(anonymousnamespace)::").filter(|&at| !stable[..at].contains(['<', '(']));
    let name = &stable[start.map_or(0, |at| at + "(anonymousnamespace)::".len())..];
    let name = name.split(['<', '(']).next().unwrap_or(name);
    name.rsplit("::").next().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_that_follow_the_source_go_and_others_stay() {
        let same = [
            ("main::{lambda(int)#1}", "main::{lambda(int)#12}"),
            ("void run<step()::$_0>(float *)", "run<step()::$_3>(float*)"),
            ("k<f()::'lambda'(int)>", "k<f()::'lambda2'(int)>"),
            ("k<(lambda at a/b.cpp:3:4)>", "k<(lambda at c.cpp:30:4)>"),
            ("__omp_offloading_10302_a4f21c_main_l12", "__omp_offloading_fd01_77_main_l19"),
            ("w<__nv_dl_tag<void (*)(), &f, 1u>>", "w<__nv_dl_tag<void (*)(), &f, 2u>>"),
            ("triton_poi_fused_add_0", "triton_poi_fused_add_11"),
            ("a.cpp::3::f", "f_FILE_b_jl_L9"),
        ];
        for (a, b) in same {
            assert_eq!(stable(a).name, stable(b).name);
        }
        for (a, b) in [("gemm<128>", "gemm<256>"), ("stage_1", "stage_2")] {
            assert_ne!(stable(a).name, stable(b).name);
        }
        assert_eq!(stable("f::{lambda()#2}::{lambda()#10}").ordinals, [2, 10]);
        assert_eq!(bare(&stable("void a::(anonymous namespace)::sweep<b::c>(int)").name), "sweep");
    }
}
