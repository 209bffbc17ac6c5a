//! Reads an `environment.yml`.

use yaml_rust2::Yaml;

use crate::{InputError, Source};

#[derive(Debug, Default)]
pub(in crate::managers) struct EnvironmentFile {
    pub channels: Vec<String>,
    /// conda's specifications, as they are written.
    pub specs: Vec<String>,
    /// The requirements under `pip:`.
    pub pip: Vec<String>,
}

pub(in crate::managers) fn read(source: &Source) -> Result<EnvironmentFile, InputError> {
    let yaml = source.yaml()?;
    let texts = |list: &Yaml| -> Vec<String> {
        list.as_vec()
            .into_iter()
            .flatten()
            .filter_map(|item| item.as_str().map(str::to_owned))
            .collect()
    };
    let dependencies = &yaml["dependencies"];
    if !matches!(dependencies, Yaml::Array(_) | Yaml::Null) {
        let line = source.line_with("dependencies", 1).unwrap_or(1);
        return Err(source.error(line, "expected a list of packages under `dependencies:`"));
    }
    let pip =
        dependencies.as_vec().into_iter().flatten().flat_map(|item| texts(&item["pip"])).collect();
    Ok(EnvironmentFile { channels: texts(&yaml["channels"]), specs: texts(dependencies), pip })
}
