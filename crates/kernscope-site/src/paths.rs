//! Source paths as text. They may come from another machine, so the disk is never asked.

use std::collections::HashMap;

/// The last component of `path`.
pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `path` without `.`, `..` and doubled slashes.
pub(crate) fn normalise(path: &str) -> String {
    let mut kept: Vec<&str> = Vec::new();
    for component in path.split('/') {
        match component {
            "" | "." => {}
            ".." if kept.last().is_some_and(|&last| last != "..") => drop(kept.pop()),
            _ => kept.push(component),
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, kept.join("/"))
}

/// `text` and each of its endings that follows a `separator`, longest first.
pub(crate) fn endings<'a>(text: &'a str, separator: &str) -> impl Iterator<Item = &'a str> {
    let cuts = text.match_indices(separator).map(|(at, found)| at + found.len());
    [0].into_iter().chain(cuts).map(|at| &text[at..])
}

/// For each path, the shortest ending that no other path shares.
///
/// A path that is itself the ending of another (a label's bare file name) is taken to be the
/// same file, and does not make the other longer.
pub fn short_paths<'a>(paths: impl IntoIterator<Item = &'a str>) -> HashMap<&'a str, &'a str> {
    let mut short: HashMap<&str, &str> = paths.into_iter().map(|path| (path, path)).collect();
    let mut sharers: HashMap<&str, usize> = HashMap::new();
    for ending in short.keys().flat_map(|path| endings(path, "/").skip(1)) {
        *sharers.entry(ending).or_default() += 1;
    }
    for (path, shortest) in &mut short {
        let unshared = endings(path, "/").skip(1).filter(|ending| sharers[ending] == 1);
        *shortest = unshared.last().unwrap_or(path);
    }
    short
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalises_what_compilers_write() {
        let toolchain = "/usr/lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/tuple";
        assert_eq!(normalise(toolchain), "/usr/include/c++/12/tuple");
        assert_eq!(normalise("/app/./include//loop.h"), "/app/include/loop.h");
        assert_eq!(normalise("../../src/a.c"), "../../src/a.c");
    }

    #[test]
    fn keeps_as_many_folders_as_tell_files_apart() {
        let paths = ["/app/hydro/flux.c", "/app/mhd/flux.c", "/app/main.c", "main.c"];
        let short = short_paths(paths);
        assert_eq!(
            paths.map(|path| short[path]),
            ["hydro/flux.c", "mhd/flux.c", "main.c", "main.c"]
        );
    }
}
