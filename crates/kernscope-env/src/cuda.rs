//! What NVIDIA's products and toolkits support.
//!
//! The drivers and the dropped architectures are those of the CUDA toolkit's release notes.

/// A major and a minor number: a CUDA release, or a compute capability.
pub(crate) type Release = (u64, u64);

pub(crate) fn release(version: &str) -> Option<Release> {
    match crate::dotted::numbers(version)[..] {
        [major, minor, ..] => Some((major, minor)),
        _ => None,
    }
}

/// The first driver branch of each CUDA release.
const DRIVER_BRANCHES: [(u64, Release); 27] = [
    (367, (8, 0)),
    (384, (9, 0)),
    (390, (9, 1)),
    (396, (9, 2)),
    (410, (10, 0)),
    (418, (10, 1)),
    (440, (10, 2)),
    (450, (11, 0)),
    (455, (11, 1)),
    (460, (11, 2)),
    (465, (11, 3)),
    (470, (11, 4)),
    (495, (11, 5)),
    (510, (11, 6)),
    (515, (11, 7)),
    (520, (11, 8)),
    (525, (12, 0)),
    (530, (12, 1)),
    (535, (12, 2)),
    (545, (12, 3)),
    (550, (12, 4)),
    (555, (12, 5)),
    (560, (12, 6)),
    (570, (12, 8)),
    (575, (12, 9)),
    (580, (13, 0)),
    (590, (13, 1)),
];

/// The newest CUDA that a driver supports; nothing for a driver newer than the table.
pub(crate) fn supported_by_driver(driver: &str) -> Option<Release> {
    let branch = *crate::dotted::numbers(driver).first()?;
    let known = DRIVER_BRANCHES.iter();
    let is_newer = known.clone().all(|&(first, _)| branch > first);
    known.rev().find(|&&(first, _)| !is_newer && branch >= first).map(|&(_, release)| release)
}

/// The first toolkit that no longer builds for a compute capability.
pub(crate) fn dropped_in(capability: Release) -> Option<Release> {
    match capability {
        (..=2, _) => Some((9, 0)),
        (3, ..=2) => Some((11, 0)),
        (3, _) => Some((12, 0)),
        (5 | 6, _) | (7, ..=2) | (10, 1) => Some((13, 0)),
        _ => None,
    }
}

/// The first toolkit that builds for a compute capability.
pub(crate) fn added_in(capability: Release) -> Option<Release> {
    Some(match capability {
        (7, 0) => (9, 0),
        (7, 5) => (10, 0),
        (8, 0) => (11, 0),
        (8, 6) => (11, 1),
        (8, 7) => (11, 4),
        (8, 9) | (9, 0) => (11, 8),
        (10, 0 | 1) | (12, 0) => (12, 8),
        (10, 3) | (12, 1) => (12, 9),
        (8, 8) | (11, 0) => (13, 0),
        _ => return None,
    })
}

/// Words of a product's name that give its compute capability. The first row that fits counts.
const PRODUCTS: [(&str, &[&str]); 15] = [
    ("12.1", &["GB10"]),
    ("10.3", &["B300", "GB300"]),
    ("10.0", &["B100", "B200", "GB200"]),
    ("9.0", &["H20", "H100", "H200", "H800", "GH200"]),
    ("8.9", &["ADA", "L4", "L20", "L40", "L40S"]),
    ("8.7", &["ORIN"]),
    ("8.0", &["A30", "A100", "A800"]),
    ("8.6", &["A2", "A10", "A10G", "A16", "A40", "A2000", "A4000", "A4500", "A5000", "A6000"]),
    ("7.5", &["T4", "T4G", "T400", "T600", "T1000"]),
    ("7.0", &["V100", "V100S", "GV100"]),
    ("6.0", &["P100", "GP100"]),
    ("6.1", &["P4", "P40", "P400", "P600", "P620", "P1000", "P2000", "P4000", "P5000", "P6000"]),
    ("5.2", &["M40", "M60", "M4000", "M6000"]),
    ("3.7", &["K80"]),
    ("3.5", &["K20", "K20C", "K20M", "K20XM", "K40", "K40C", "K40M"]),
];

/// The compute capability of a product. An unknown or ambiguous name has none.
pub(crate) fn capability_of(name: &str) -> Option<&'static str> {
    let name = name.to_uppercase();
    let mut words: Vec<&str> = name.split([' ', '-']).collect();
    // The word at which a table cut the name may be half of another.
    words.retain(|word| !word.ends_with("..."));
    let listed = PRODUCTS.iter().find(|(_, models)| words.iter().any(|w| models.contains(w)));
    if let Some((capability, _)) = listed {
        return Some(capability);
    }
    let at = words.iter().position(|word| ["GEFORCE", "QUADRO", "TITAN", "RTX"].contains(word))?;
    match words[at..] {
        ["GEFORCE", "RTX" | "GTX", model, ..] => match model.parse().ok()? {
            950..=980 if !name.contains("0M") => Some("5.2"),
            1050..=1080 => Some("6.1"),
            1630..=1660 | 2060..=2080 => Some("7.5"),
            3050..=3090 => Some("8.6"),
            4050..=4090 => Some("8.9"),
            5050..=5090 => Some("12.0"),
            _ => None,
        },
        ["QUADRO" | "TITAN", "RTX", ..] => Some("7.5"),
        ["TITAN", "V", ..] => Some("7.0"),
        ["TITAN", "XP", ..] => Some("6.1"),
        ["RTX", "PRO", _, "BLACKWELL", ..] => Some("12.0"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_a_capability_only_when_they_settle_it() {
        for (name, capability) in [
            ("Quadro P6000", Some("6.1")),
            ("Quadro GP100", Some("6.0")),
            ("Tesla V100-SXM2-32GB", Some("7.0")),
            ("NVIDIA A100-SXM4-40GB", Some("8.0")),
            ("NVIDIA RTX 6000 Ada Generation", Some("8.9")),
            ("Quadro RTX 6000", Some("7.5")),
            ("NVIDIA GeForce RTX 2080 ...", Some("7.5")),
            ("NVIDIA GeForce ...", None),
            ("NVIDIA A10...", None),
            ("AMD Instinct MI300X", None),
        ] {
            assert_eq!(capability_of(name), capability, "{name}");
        }
    }

    #[test]
    fn a_driver_beyond_the_table_is_unknown() {
        assert_eq!(supported_by_driver("465.27"), Some((11, 3)));
        assert_eq!(supported_by_driver("565.57.01"), Some((12, 6)));
        assert_eq!(supported_by_driver("610.57.04"), None);
    }
}
