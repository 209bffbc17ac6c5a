//! Tests of the built command, as a user runs it. One binary, since each costs a link.

mod clusters;
mod code;
mod compare;
mod docs;
mod export;
mod formats;
mod gates;
mod help;
mod history;
mod html;
mod idle;
mod import;
mod memory;
mod rates;
mod run;
mod sandbox;
mod versions;
