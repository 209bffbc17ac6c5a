//! Tells an earlier export from anyone else's file, by its content.

use std::collections::HashSet;

const CSV_HEADERS: [&str; 10] = [
    "file,line,function,approximate,via,cpu_ns,",
    "category,total_ns",
    "kind,name,file,line,function,approximate,",
    "cause,name,file,line,function,approximate,",
    "rule,text,advice,file,",
    "id,parent_id,kind,name,file,line,self_ns,",
    "kind,name,full_name,file,line,function,approximate,",
    "rank,origin,wall_ns,working_ns,",
    "space,name,file,line,function,approximate,",
    "space,peak_bytes,allocations",
];
const PERFETTO: &str = r#"{"displayTimeUnit":"ns","traceEvents":["#;
const CALI: &str = "__rec=node,id=12,data=";

/// Whether a file with this start and end is an export, in any format. Nothing marks folded stacks
/// as kernscope's, so they are held against `new_stacks`, which are about to be written.
pub fn is_export(start: &str, end: &str, new_stacks: &str) -> bool {
    CSV_HEADERS.iter().any(|header| start.trim_start_matches('\u{feff}').starts_with(header))
        || start.starts_with(PERFETTO) && end.ends_with("\n]}\n")
        || start.starts_with(CALI) && end.contains("data=kernscope.version")
        || start.starts_with("PAR1") && end.contains("kernscope version ")
        || are_our_stacks(start, new_stacks)
}

/// Any table of names and numbers has the shape of folded stacks. Ours also name a site, as in
/// `solve [cg.c:12 main] 900`, or else share an outermost frame with the `new` ones.
fn are_our_stacks(start: &str, new: &str) -> bool {
    let whole_lines = start.rsplit_once('\n').map_or("", |(lines, _)| lines);
    let Some(stacks) = whole_lines.lines().map(stack).collect::<Option<Vec<&str>>>() else {
        return false;
    };
    let new_roots: HashSet<&str> = new.lines().filter_map(stack).map(root).collect();
    let has_site = |stack: &str| stack.ends_with(']') && stack.contains(" [");
    stacks.into_iter().any(|stack| has_site(stack) || new_roots.contains(root(stack)))
}

fn stack(line: &str) -> Option<&str> {
    line.rsplit_once(' ').filter(|(_, ns)| ns.parse::<u64>().is_ok()).map(|(stack, _)| stack)
}

fn root(stack: &str) -> &str {
    stack.split_once(';').map_or(stack, |(root, _)| root)
}
