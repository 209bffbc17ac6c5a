//! Tests of `env`, `env diff`, `pins` and `bisect`.

mod bisect_commits;
mod bisect_list;
mod cargo;
mod conda;
mod damage;
mod diff_cutting;
mod diff_locks;
mod diff_machines;
mod diff_reports;
mod julia;
mod pins;
mod pins_projects;
mod python;
mod sandbox;
mod snapshot;
