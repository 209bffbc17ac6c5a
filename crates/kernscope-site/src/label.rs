//! Labels that are sites already.

use crate::site::Site;

impl Site {
    /// The site in a label of the form `file::line::function` or `function_FILE_path_Lline`.
    pub fn from_label(label: &str) -> Option<Site> {
        from_colons(label).or_else(|| from_identifier(label))
    }
}

fn from_colons(label: &str) -> Option<Site> {
    let (file, rest) = split_at_colons(label)?;
    let (line, function) = split_at_colons(rest)?;
    // `nsys stats` can put a range's label before a kernel's name, with a slash between.
    let function = function
        .split_once('/')
        .filter(|it| !it.0.ends_with("operator"))
        .map_or(function, |it| it.0);
    // Without an extension it is a label like `stage::2::solve`.
    let (_, extension) = file.rsplit_once('.')?;
    let is_file = extension.starts_with(char::is_alphabetic)
        && extension.chars().all(|c| c.is_ascii_alphanumeric() || c == '+');
    is_file.then(|| site(file.to_owned(), line, function))?
}

/// Every node's label comes here, and setting up `split_once` takes longer than this search.
fn split_at_colons(text: &str) -> Option<(&str, &str)> {
    let at = text.as_bytes().windows(2).position(|pair| pair == b"::")?;
    Some((&text[..at], &text[at + 2..]))
}

/// An identifier has `_` for every other character, so only the extension comes back for sure.
fn from_identifier(label: &str) -> Option<Site> {
    // Profilers show a kernel with its parameters.
    let identifier = label.split('(').next().filter(|it| it.contains("_FILE_"))?;
    let (function, rest) = identifier.split_once("_FILE_")?;
    let (path, line) = rest.rsplit_once("_L")?;
    let (stem, extension) = path.rsplit_once('_').unwrap_or((path, ""));
    let is_extension = matches!(
        extension.to_ascii_lowercase().as_str(),
        "jl" | "py" | "rs" | "c" | "cc" | "cpp" | "cxx" | "cu" | "h" | "hpp" | "f" | "f90"
    );
    let file = if is_extension { format!("{stem}.{extension}") } else { path.to_owned() };
    // A Julia package is a folder `Name.jl` with its sources in `src` or `ext`.
    let file = file.replacen("_jl_src_", ".jl/src/", 1).replacen("_jl_ext_", ".jl/ext/", 1);
    site(file, line, function)
}

fn site(file: String, line: &str, function: &str) -> Option<Site> {
    let is_number = line.bytes().all(|byte| byte.is_ascii_digit());
    let line = line.parse().ok().filter(|&line| is_number && line > 0 && !file.is_empty())?;
    let function = (!function.is_empty()).then(|| function.to_owned());
    Some(Site { file: Some(file), line: Some(line), function, ..Site::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(label: &str) -> Option<(String, u32, Option<String>)> {
        Site::from_label(label).map(|site| (site.file.unwrap(), site.line.unwrap(), site.function))
    }

    #[test]
    fn reads_both_forms() {
        assert_eq!(
            parts("a.cpp::26::ns::Flux"),
            Some(("a.cpp".into(), 26, Some("ns::Flux".into())))
        );
        assert_eq!(
            parts("step__FILE_heat_jl_L4"),
            Some(("heat.jl".into(), 4, Some("step_".into())))
        );
        assert_eq!(parts("_FILE_heat_jl_L4"), Some(("heat.jl".into(), 4, None)));
        assert_eq!(parts("a.cpp::2::f/void run<F>()"), Some(("a.cpp".into(), 2, Some("f".into()))));
        assert_eq!(
            parts("f_FILE_Clima_jl_src_a_b_jl_L9(CuDeviceArray<Float32, _Lazy>)"),
            Some(("Clima.jl/src/a_b.jl".into(), 9, Some("f".into())))
        );
    }

    #[test]
    fn leaves_other_labels_alone() {
        let labels = [
            "stage::2::solve",
            "v1.2::3::go",
            "a.cpp::0::f",
            "a.cpp::+1::f",
            "a.cpp::99999999999::f",
            "dt (see miniapp.cpp)",
            "Kokkos::View::initialization [u]",
            "read_FILE_into_Local",
        ];
        for label in labels {
            assert_eq!(parts(label), None, "{label}");
        }
    }
}
