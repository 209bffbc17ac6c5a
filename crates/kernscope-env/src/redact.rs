//! Takes secrets, serial numbers and the user's name out of text that is meant to be shared.

use std::env;
use std::ffi::CStr;

/// A URL without its login, conda token or query. Other text stays as it is.
pub(crate) fn credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let rest = rest.split(['?', '#']).next().unwrap_or(rest);
    let mut parts: Vec<&str> = rest[login_end(rest).map_or(0, |at| at + 1)..].split('/').collect();
    if let Some(at) = parts.windows(3).position(|window| window[0] == "t") {
        parts.drain(at..at + 2);
    }
    format!("{scheme}://{}", parts.join("/"))
}

/// Where the `@` is that ends the login, in what follows the `://` of a URL.
pub(crate) fn login_end(rest: &str) -> Option<usize> {
    // A password may hold a slash, so a login that has one runs to the last `@`.
    let authority = rest.split('/').next().unwrap_or(rest);
    let is_port = |port: &str| port.bytes().all(|byte| byte.is_ascii_digit());
    let has_password = authority.split_once(':').is_some_and(|(_, after)| !is_port(after));
    authority.rfind('@').or_else(|| rest.rfind('@').filter(|_| has_password))
}

/// What would identify the person who shares a snapshot.
#[derive(Debug, Default)]
pub(crate) struct PersonalFacts {
    home: Option<String>,
    names: Vec<String>,
}

impl PersonalFacts {
    pub fn current() -> Self {
        let home = env::var("HOME").ok().map(|home| home.trim_end_matches('/').to_owned());
        let names = ["USER", "LOGNAME", "SUDO_USER"].iter().filter_map(|name| env::var(name).ok());
        let folder = home.as_deref().and_then(|home| home.rsplit('/').next()).map(str::to_owned);
        let names = names.chain(folder).chain(account_name()).filter(|name| !name.is_empty());
        PersonalFacts { names: names.collect(), home: home.filter(|home| !home.is_empty()) }
    }

    /// `text` with the home folder as `~`, and with no login, user name or device UUID.
    pub fn hide(&self, text: &str) -> String {
        let words = text.split(' ').map(|word| match word.contains("://") {
            true if word.contains(['@', '?']) => credentials(word),
            _ => word.to_owned(),
        });
        let mut text = words.collect::<Vec<_>>().join(" ");
        if let Some(home) = &self.home {
            text = replace_whole(&text, home, "~");
        }
        for name in &self.names {
            text = replace_whole(&text, name, "USER");
        }
        for parent in ["/home/", "/Users/"] {
            text = mask_after(&text, parent, "USER", 1, |c| !"/: ,;".contains(c));
        }
        for prefix in ["GPU-", "MIG-"] {
            text = mask_after(&text, prefix, "UUID", 4, |c| c.is_ascii_hexdigit() || c == '-');
        }
        text
    }
}

/// Replaces `word` where it is not part of a longer word.
fn replace_whole(text: &str, word: &str, replacement: &str) -> String {
    let mut hidden = String::new();
    let mut copied = 0;
    for (at, _) in text.match_indices(word) {
        let neighbours = [text[..at].chars().next_back(), text[at + word.len()..].chars().next()];
        if !neighbours.into_iter().flatten().any(char::is_alphanumeric) {
            hidden.extend([&text[copied..at], replacement]);
            copied = at + word.len();
        }
    }
    hidden + &text[copied..]
}

/// Replaces each run of at least `least` characters that follows `prefix`.
fn mask_after(
    text: &str,
    prefix: &str,
    mask: &str,
    least: usize,
    is_in: fn(char) -> bool,
) -> String {
    let mut pieces = text.split(prefix);
    let mut hidden = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(is_in);
        let shown = if piece.len() - rest.len() >= least { [mask, rest] } else { ["", piece] };
        hidden.extend([prefix, shown[0], shown[1]]);
    }
    hidden
}

/// The name of the account, which batch jobs and containers often have in no variable.
fn account_name() -> Option<String> {
    let mut strings = [0; 4096];
    let mut entry = std::mem::MaybeUninit::<libc::passwd>::uninit();
    let mut found = std::ptr::null_mut();
    // SAFETY: the entry and its strings are written into buffers that outlive their use here, and
    // are read only when `found` says that they were filled in.
    unsafe {
        let (buffer, size) = (strings.as_mut_ptr(), strings.len());
        libc::getpwuid_r(libc::getuid(), entry.as_mut_ptr(), buffer, size, &mut found);
        Some(CStr::from_ptr(found.as_ref()?.pw_name).to_string_lossy().into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_their_secrets() {
        for (url, shown) in [
            ("https://ada:hunter2@example.org/x.git", "https://example.org/x.git"),
            ("https://ada:a/b@example.org/x.git", "https://example.org/x.git"),
            ("https://example.org/t/tk-123/lab/noarch", "https://example.org/lab/noarch"),
            ("https://example.org:8443/x.whl?signature=abc", "https://example.org:8443/x.whl"),
        ] {
            assert_eq!(credentials(url), shown);
        }
    }

    #[test]
    fn paths_lose_the_user() {
        let identity = PersonalFacts { home: Some("/u/ada".into()), names: vec!["ada".into()] };
        assert_eq!(
            identity.hide("/u/ada/lib:/scratch/ada_x:/opt/adaptive:/home/grace/lib"),
            "~/lib:/scratch/USER_x:/opt/adaptive:/home/USER/lib"
        );
        assert_eq!(identity.hide("GPU-8932f937-d72c,1,MIG-4c1d9e"), "GPU-UUID,1,MIG-UUID");
    }
}
