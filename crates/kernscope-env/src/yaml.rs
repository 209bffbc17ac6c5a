//! Loads YAML within limits. The loader recurses for each level, and copies what an alias names.

use std::collections::HashMap;

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{Yaml, YamlLoader};

use crate::{InputError, InputText};

const MAX_DEPTH: usize = 128;
const MAX_COPIED_BYTES: usize = 64 << 20;

/// What a node comes to once its aliases are expanded.
#[derive(Clone, Copy, Default)]
struct ExpandedSize {
    bytes: usize,
    depth: usize,
}

impl InputText {
    pub(crate) fn yaml(&self) -> Result<Yaml, InputError> {
        self.check_yaml_limits()?;
        let documents = YamlLoader::load_from_str(&self.text).map_err(|error| {
            self.error(error.marker().line(), format!("not valid YAML: {}", error.info()))
        })?;
        Ok(documents.into_iter().next().unwrap_or(Yaml::Null))
    }

    fn check_yaml_limits(&self) -> Result<(), InputError> {
        let mut parser = Parser::new_from_str(&self.text);
        let (mut open, mut anchored, mut copied) = (Vec::new(), HashMap::new(), 0);
        let node = |bytes| ExpandedSize { bytes: bytes + size_of::<Yaml>(), depth: 0 };
        // Other errors are the loader's to report.
        while let Ok((event, marker)) = parser.next_token() {
            let (is_alias, mut finished) = (matches!(event, Event::Alias(_)), None);
            match event {
                Event::StreamEnd => break,
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                    open.push((anchor, node(0)));
                }
                Event::SequenceEnd | Event::MappingEnd => finished = open.pop(),
                Event::Scalar(text, _, anchor, _) => finished = Some((anchor, node(text.len()))),
                Event::Alias(anchor) => finished = anchored.get(&anchor).map(|&it| (0, it)),
                _ => {}
            }
            let (anchor, extent) = finished.unwrap_or_default();
            if anchor != 0 {
                anchored.insert(anchor, extent);
            }
            copied += if is_alias || anchor != 0 { extent.bytes } else { 0 };
            if let Some((_, parent)) = open.last_mut() {
                parent.bytes += extent.bytes;
                parent.depth = parent.depth.max(extent.depth + 1);
            }
            let excess = if open.len() + extent.depth > MAX_DEPTH {
                format!("it is nested deeper than the limit of {MAX_DEPTH} levels")
            } else if copied > MAX_COPIED_BYTES {
                format!("its aliases expand past the limit of {} MiB", MAX_COPIED_BYTES >> 20)
            } else {
                continue;
            };
            return Err(self.error(marker.line(), excess));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_are_expanded_up_to_a_limit() {
        let chain = |levels, copies| {
            let level =
                |at| format!("a{at}: &a{at} [{}]\n", format!("*a{},", at - 1).repeat(copies));
            InputText::new(
                "f",
                format!("a0: &a0 x\n{}", String::from_iter((1..=levels).map(level))),
            )
        };
        assert_eq!(chain(2, 9).yaml().unwrap()["a2"][8][8].as_str(), Some("x"));
        assert!(chain(12, 9).yaml().unwrap_err().message.contains("aliases expand"));
        for deep in [chain(200, 1), InputText::new("f", "- ".repeat(100_000))] {
            assert!(deep.yaml().unwrap_err().message.contains("128 levels"));
        }
    }
}
