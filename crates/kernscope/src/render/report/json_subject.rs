//! What a row, a branch and a launch all begin with in a report's JSON.

use kernscope_profile::Kind;
use kernscope_profile::named::Named;
use kernscope_site::Site;
use serde::Serialize;

#[derive(Serialize)]
pub struct JsonSubject<'a> {
    name: &'a str,
    full_name: &'a str,
    kind: &'static str,
    runtime: Option<&'a str>,
    operation: Option<&'a str>,
    #[serde(flatten)]
    site: JsonSite<'a>,
}

#[derive(Serialize)]
pub struct JsonSite<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
    function: Option<&'a str>,
    via: Option<&'a str>,
    body: Option<String>,
    approximate: bool,
    candidates: &'a [u32],
    address: Option<String>,
}

pub fn subject<'a>(named: &'a Named, node: usize, place: Option<&'a Site>) -> JsonSubject<'a> {
    let identity = &named.profile.nodes[node].identity;
    JsonSubject {
        name: named.short_name(node),
        full_name: &identity.name,
        kind: identity.kind.name(),
        runtime: identity.runtime.as_deref(),
        operation: identity.operation.as_deref(),
        site: site(place),
    }
}

/// For a function's own code, which has no node.
pub fn host_code(place: &Site) -> JsonSubject<'_> {
    let (name, kind) = (place.function.as_deref().unwrap_or_default(), Kind::HostCode.name());
    JsonSubject {
        name,
        full_name: name,
        kind,
        runtime: None,
        operation: None,
        site: site(Some(place)),
    }
}

pub fn site(site: Option<&Site>) -> JsonSite<'_> {
    JsonSite {
        file: site.and_then(|site| site.file.as_deref()),
        line: site.and_then(|site| site.line),
        function: site.and_then(|site| site.function.as_deref()),
        via: site.and_then(|site| site.via.as_deref()),
        body: site.and_then(Site::body_text),
        approximate: site.is_none_or(Site::is_approximate),
        candidates: site.map_or(&[], |site| &site.candidates),
        address: site.and_then(Site::address),
    }
}
