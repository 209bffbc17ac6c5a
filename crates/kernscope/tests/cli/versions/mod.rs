//! Tests of `env`, `env diff`, `pins` and `bisect`.

mod bisect_list;
mod cargo;
mod conda;
mod damage;
mod diff_locks;
mod diff_machines;
mod julia;
mod pins;
mod python;
mod sandbox;
mod snapshot;
