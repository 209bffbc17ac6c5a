//! One rank's figures for each node, packed: a large job has ten million of them.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::measured::Share;

/// A list of [`Share`]s at about 15 bytes each, where a `Vec` takes over 100. A node may come twice.
pub type Shares = Packed<Share>;

/// A list of things that are made of numbers, each of which takes only the bytes that it needs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Packed<Item>(Box<[u8]>, PhantomData<Item>);

impl<Item: DeserializeOwned> Packed<Item> {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In the order in which they were collected.
    pub fn iter(&self) -> impl Iterator<Item = Item> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let item;
            (item, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(item)
        })
    }
}

impl<Item: Serialize> FromIterator<Item> for Packed<Item> {
    fn from_iter<I: IntoIterator<Item = Item>>(items: I) -> Self {
        let (mut bytes, mut buffer) = (Vec::new(), vec![0; 2 * size_of::<Item>()]);
        for item in items {
            let packed = postcard::to_slice(&item, &mut buffer);
            bytes.extend_from_slice(packed.expect("no number packs to twice its size in memory"));
        }
        // A copy, since shrinking in place leaves a hole behind each rank.
        Packed(bytes.as_slice().into(), PhantomData)
    }
}

impl<Item: Serialize + DeserializeOwned> Serialize for Packed<Item> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de, Item: Serialize + Deserialize<'de>> Deserialize<'de> for Packed<Item> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Vec::<Item>::deserialize(deserializer)?.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Measured, Stats};

    #[test]
    fn keeps_the_largest_figures_and_tells_zero_from_unknown() {
        let (most, longest) = (Some(u64::MAX), Some(Stats::of(u64::MAX)));
        let shares = [
            Measured { calls: most, host: longest, device: longest, ..Measured::default() }
                .share(u32::MAX),
            Share::default(),
            Share { host_ns: Some(0), ..Share::default() },
        ];
        assert_eq!(Shares::from_iter(shares).iter().collect::<Vec<_>>(), shares);
    }
}
