//! The place in the user's source that a launch is known by.

use crate::frame::{Doubt, Frame};
use crate::known_code::is_generated;
use crate::paths::base_name;

/// The place in the user's source that a launch is known by. Equal sites share a row.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    /// The source file.
    pub file: Option<String>,
    /// The line. It is certain unless `doubt` is [`Doubt::Enclosing`].
    pub line: Option<u32>,
    /// The function around the launch.
    pub function: Option<String>,
    /// Where there is no line: the file name of the executable or library.
    pub module: Option<String>,
    /// Where there is no line: the address in the module, which keeps two launches apart.
    pub offset: Option<u64>,
    /// Where there is no line: why.
    pub doubt: Option<Doubt>,
    /// Where there is no line: those that it may be, in order.
    pub candidates: Vec<u32>,
    /// The library function through which this line made the launch.
    pub via: Option<String>,
    /// For an OpenMP construct in a library, where it stands there. Its name does not tell it from
    /// the library's others.
    pub body: Option<Box<Site>>,
}

impl Site {
    /// Whether the two differ at most in their bodies. Such sites sort next to each other.
    pub fn is_same_launch(&self, other: &Site) -> bool {
        let without_body = |site: &Site| Site { body: None, ..site.clone() };
        self.line == other.line && without_body(self) == without_body(other)
    }

    /// Whether the line is unknown, or only near the launch.
    pub fn is_approximate(&self) -> bool {
        self.line.is_none() || self.doubt.is_some()
    }

    /// Whether nothing at all is known.
    pub fn is_unknown(&self) -> bool {
        self.file.is_none() && self.function.is_none() && self.module.is_none()
    }

    /// The site as `file::line::function`, if it has a line.
    pub fn label(&self) -> Option<String> {
        Some(format!(
            "{}::{}::{}",
            base_name(self.file.as_ref()?),
            self.line?,
            self.function.as_deref().unwrap_or_default()
        ))
    }

    /// The site as the identifier `function_FILE_path_Lline`, if it has a line. The path starts
    /// at the folder above its last `src`, or else is the file's name.
    pub fn identifier(&self) -> Option<String> {
        let components: Vec<&str> = self.file.as_ref()?.split('/').collect();
        let start = components.iter().rposition(|&name| name == "src").unwrap_or(components.len());
        let path = components[start.saturating_sub(1)..].join("/");
        let name =
            format!("{}_FILE_{path}_L{}", self.function.as_deref().unwrap_or_default(), self.line?);
        Some(name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    }

    /// The line as text, or the lines that it may be, such as `5|9`.
    pub fn lines(&self) -> Option<String> {
        const MOST_SHOWN: usize = 4;
        let all = self.line.iter().chain(&self.candidates);
        let mut shown: Vec<String> = all.take(MOST_SHOWN).map(u32::to_string).collect();
        shown.extend((self.candidates.len() > MOST_SHOWN).then(|| "…".to_owned()));
        (!shown.is_empty()).then(|| shown.join("|"))
    }

    /// [`Site::body`] in brief: `gemm gemm.c:12`, or `gemm libblas.so+0x1a2b` with no line.
    pub fn body_text(&self) -> Option<String> {
        let body = self.body.as_ref()?;
        let line = body.file.as_deref().zip(body.line);
        let place = line.map(|(file, line)| format!("{}:{line}", brief_name(file)));
        let words = [body.function.clone(), place.or(body.address())];
        Some(words.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }

    /// The module and offset, such as `app+0x1a2b`, for a site with no line.
    pub fn address(&self) -> Option<String> {
        let module = self.module.as_ref()?;
        Some(self.offset.map_or_else(|| module.clone(), |offset| format!("{module}+{offset:#x}")))
    }
}

/// A file's name, with only the start of a hash.
fn brief_name(path: &str) -> String {
    let name = base_name(path);
    match name.get(..8).zip(name.rsplit_once('.')).filter(|_| is_generated(path)) {
        Some((start, (_, extension))) => format!("{start}….{extension}"),
        None => name.to_owned(),
    }
}

impl From<&Frame> for Site {
    fn from(frame: &Frame) -> Self {
        let (file, function) = (frame.file.clone(), frame.function.clone());
        if frame.line.is_some() {
            let doubt = frame.doubt.filter(|&doubt| doubt == Doubt::Enclosing);
            return Site { file, line: frame.line, function, doubt, ..Site::default() };
        }
        let module = frame.module.as_deref().map(|path| base_name(path).to_owned());
        let (offset, doubt, candidates) = (frame.offset, frame.doubt, frame.candidates.clone());
        Site { file, function, module, offset, doubt, candidates, ..Site::default() }
    }
}
