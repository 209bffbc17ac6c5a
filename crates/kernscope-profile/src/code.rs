//! The code that a profile keeps of its kernels.

use std::cell::RefCell;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kernscope_record::code::CodeHash;
pub use kernscope_record::settings::CODE_EXTENSION;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Where a kernel's code is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Code {
    /// A key of [`Profile::code`](crate::Profile::code): the hash of the module's bytes.
    pub module: String,
    /// The kernel's name in that module.
    pub symbol: String,
    /// The compiler and its flags, as far as they are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub built_with: Option<String>,
    /// A hash of a host function that stays the same when the function only moves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// Whether some of the functions that it calls were too many to keep.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
}

/// A kernel's code, of which it has several if one name stood for several builds. Copies share their
/// memory, since one function may be behind thousands of labels.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CodeList(Option<Arc<[Code]>>);

impl CodeList {
    /// Whether no code was kept.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Adds what it lacks of `other`, as long as it has no more than `most`.
    pub fn merge(&mut self, other: &CodeList, most: usize) {
        if self.is_empty() && other.len() <= most {
            return self.clone_from(other);
        }
        let mut new = other.iter().filter(|code| !self.contains(code)).peekable();
        if self.len() < most && new.peek().is_some() {
            *self = self.iter().chain(new).take(most).cloned().collect();
        }
    }
}

impl std::ops::Deref for CodeList {
    type Target = [Code];

    fn deref(&self) -> &[Code] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl FromIterator<Code> for CodeList {
    fn from_iter<Codes: IntoIterator<Item = Code>>(codes: Codes) -> Self {
        let mut codes = codes.into_iter().peekable();
        CodeList(codes.peek().is_some().then(|| codes.collect()))
    }
}

impl Serialize for CodeList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for CodeList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        thread_local! {
            /// The file repeats a list for each node, and equal ones mostly follow each other.
            static LAST: RefCell<CodeList> = RefCell::default();
        }
        let codes = Vec::<Code>::deserialize(deserializer)?;
        Ok(LAST.with_borrow_mut(|last| {
            if **last != codes {
                *last = codes.into_iter().collect();
            }
            last.clone()
        }))
    }
}

/// A binary or a listing, as `kernscope code` reads it. It is stored as Base64.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct KeptModule(pub Vec<u8>);

impl KeptModule {
    /// Its key in a profile, which is the hash of its bytes.
    pub fn key(&self) -> String {
        CodeHash::of(&self.0).key()
    }
}

impl std::fmt::Debug for KeptModule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}

impl Serialize for KeptModule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for KeptModule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Base64Visitor)
    }
}

/// Decodes the text where it lies, since it can be most of a profile.
struct Base64Visitor;

impl serde::de::Visitor<'_> for Base64Visitor {
    type Value = KeptModule;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a module in Base64")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<KeptModule, E> {
        BASE64_STANDARD.decode(text).map(KeptModule).map_err(E::custom)
    }
}
