//! The virtual environment of a scratch copy, whether pip or uv fills it.

use std::path::PathBuf;

use super::Python;
use crate::install::{self, InstallVariables};
use crate::manager::Manager;
use crate::scratch::Scratch;

pub(super) fn folder(scratch: &Scratch) -> PathBuf {
    Python.workspace(&scratch.project).join(".venv")
}

/// What makes the test use the scratch environment, under `uv run` too.
pub(super) fn activation(scratch: &Scratch) -> InstallVariables {
    let environment = folder(scratch);
    vec![
        install::path_starting_with(&environment.join("bin")),
        ("VIRTUAL_ENV".into(), environment.clone().into()),
        ("UV_PROJECT_ENVIRONMENT".into(), environment.into()),
        ("UV_NO_SYNC".into(), "1".into()),
    ]
}
