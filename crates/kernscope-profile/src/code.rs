//! The code that a profile keeps of its kernels.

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
