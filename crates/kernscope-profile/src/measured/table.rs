//! Makes `Measured` and `Share`, and all that is done to each metric, of the table of metrics.

macro_rules! metrics {
    ($($(#[$attribute:meta])* $name:ident: $type:ty = $rule:ty $(, shared as $share:ident)? $(, kept as $kept:ident)?;)*) => {
        /// What a node measured. Host and device time are two clocks, and are never added.
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
        pub struct Measured {
            $($(#[$attribute])* pub $name: $type,)*
        }

        /// A node as its file has it. Reading the metrics through `flatten` would copy each of them.
        #[derive(Default, serde::Deserialize)]
        #[serde(default)]
        pub(crate) struct StoredNode<Identity: Default> {
            #[serde(flatten)]
            identity: Identity,
            code: crate::code::CodeList,
            $($name: $type,)*
        }

        impl<Identity: Default> StoredNode<Identity> {
            pub(crate) fn into_parts(self) -> (Identity, Measured, crate::code::CodeList) {
                (self.identity, Measured { $($name: self.$name),* }, self.code)
            }
        }

        /// One rank's part of a node's figures.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        pub struct Share {
            /// An index of [`Profile::nodes`](crate::Profile::nodes).
            pub node: u32,
            $($(
                #[doc = concat!("The rank's total of [`Measured::", stringify!($name), "`].")]
                pub $share: Option<u64>,
            )?)*
            $($(
                #[doc = concat!("The rank's own [`Measured::", stringify!($name), "`].")]
                pub $kept: $type,
            )?)*
        }

        impl Measured {
            /// Differs between builds that pack it differently.
            pub(crate) const LAYOUT: &str = stringify!($($name: $type),*);

            fn merge_each(&mut self, other: &Measured) {
                $(<$rule as rules::Rule<$type>>::merge(&mut self.$name, &other.$name);)*
            }

            fn divide_each(&mut self, runs: u64) {
                $(<$rule as rules::Rule<$type>>::divide(&mut self.$name, runs);)*
            }

            /// These figures, as one rank's part of the node at this index.
            pub fn share(&self, node: u32) -> Share {
                Share {
                    node,
                    $($($share: <$rule as rules::Shared<$type>>::total(&self.$name),)?)*
                    $($($kept: self.$name,)?)*
                }
            }

            /// Each metric in turn, with no names, for a digest.
            pub(crate) fn pack(&self) -> postcard::Result<Vec<u8>> {
                let bytes = Vec::new();
                $(let bytes = postcard::to_extend(&self.$name, bytes)?;)*
                Ok(bytes)
            }

            pub(crate) fn unpack(rest: &[u8]) -> Option<Measured> {
                $(let ($name, rest) = postcard::take_from_bytes(rest).ok()?;)*
                rest.is_empty().then_some(Measured { $($name),* })
            }
        }

        impl Share {
            /// Adds the rank's part of the same node in another run, or from another thread.
            pub fn merge(&mut self, other: Share) {
                $($(self.$share = <$rule as rules::Shared<$type>>::add(self.$share, other.$share);)?)*
                $($(<$rule as rules::Rule<$type>>::merge(&mut self.$kept, &other.$kept);)?)*
            }

            /// Turns the sum of several runs into the mean of one.
            pub fn divide(&mut self, runs: u64) {
                $($(self.$share = self.$share.map(|total| rules::divided(total, runs));)?)*
                $($(<$rule as rules::Rule<$type>>::divide(&mut self.$kept, runs);)?)*
            }

            /// What is known of the rank alone: its totals, and not the spread of a call.
            pub fn measured(&self) -> Measured {
                Measured {
                    $($($name: <$rule as rules::Shared<$type>>::of_total(self.$share, self.calls),)?)*
                    $($($name: self.$kept,)?)*
                    ..Measured::default()
                }
            }
        }
    };
}
pub(super) use metrics;
