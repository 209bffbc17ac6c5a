//! The options that take nodes out of a report.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use kernscope_profile::{Filter, Kind};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters (a node's own time stays with its parent)")]
pub struct FilterOptions {
    /// Leave out nodes of this kind
    #[arg(long, value_name = "KIND", value_parser = kinds(), value_delimiter = ',', env = "KERNSCOPE_EXCLUDE_KIND")]
    exclude_kind: Vec<Kind>,

    /// Leave out nodes whose name, path of names or source file matches this glob
    #[arg(long, value_name = "GLOB", env = "KERNSCOPE_EXCLUDE")]
    exclude: Vec<String>,

    /// The same, by regular expression
    #[arg(long, value_name = "REGEX", env = "KERNSCOPE_EXCLUDE_REGEX")]
    exclude_regex: Vec<String>,

    /// Show only the nodes that match this glob, with those around and inside them
    #[arg(long, value_name = "GLOB", env = "KERNSCOPE_INCLUDE")]
    include: Vec<String>,

    /// The same, by regular expression
    #[arg(long, value_name = "REGEX", env = "KERNSCOPE_INCLUDE_REGEX")]
    include_regex: Vec<String>,

    /// Treat the region of this name as the whole run
    #[arg(long, value_name = "REGION", env = "KERNSCOPE_WITHIN")]
    within: Option<String>,
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    let by_name =
        |name: String| Kind::ALL.into_iter().find(|kind| kind.name() == name).unwrap_or_default();
    PossibleValuesParser::new(Kind::ALL.map(Kind::name)).map(by_name)
}

impl FilterOptions {
    pub fn filter(&self) -> anyhow::Result<Filter> {
        let given =
            |list: &[String]| list.iter().filter(|text| !text.is_empty()).cloned().collect();
        let filter = Filter {
            exclude_kinds: self.exclude_kind.clone(),
            exclude: given(&self.exclude),
            exclude_regex: given(&self.exclude_regex),
            include: given(&self.include),
            include_regex: given(&self.include_regex),
            within: self.within.clone().filter(|name| !name.is_empty()),
            ..Filter::default()
        };
        kernscope_analysis::reshape::check_filter(&filter)?;
        Ok(filter)
    }
}
