//! The sizes past which an input is refused. Each is far above any real file's.

/// One line of text, or one event or record of JSON. Kernel names of 512 KiB exist.
pub const MAX_RECORD_BYTES: usize = 64 << 20;
/// A file that is held in memory: tables and the Kokkos tools' output. Traces are streamed.
pub const MAX_WHOLE_FILE_BYTES: usize = 2 << 30;
/// The lines of such a file.
pub const MAX_LINES: u64 = 1 << 25;
/// Arrays and objects inside each other.
pub const MAX_JSON_DEPTH: usize = 128;
/// The ranks that one file may declare.
pub const MAX_RANKS: u64 = 1 << 22;
/// Layers of compression and encoding around one file.
pub const MAX_LAYERS: usize = 4;
