//! OpenCL devices, from the system's loader.

use std::path::Path;

use super::{ProbeContext, answer, gap};
use crate::opencl_loader::ClDevice;
use crate::{Environment, Section};

const COUNT: &str = "OpenCL devices";

/// One line for each device: its name, platform and driver. This loads every OpenCL driver into
/// the process, and is meant for a process that does nothing else.
pub fn devices() -> Vec<String> {
    let line = |device: &ClDevice| {
        format!("{} ({} {})", device.name(), device.platform_name(), device.driver_version())
    };
    ClDevice::all().iter().map(line).collect()
}

pub(super) fn ask(context: &ProbeContext) -> Environment {
    let Some((program, arguments)) = context.options.opencl_command.split_first() else {
        return Environment::default();
    };
    let Ok(listed) = context.run(Path::new(program), arguments) else {
        return gap("An OpenCL driver failed while its devices were listed.".to_owned());
    };
    let count = listed.stdout.lines().count();
    let count = (count > 0).then(|| count.to_string());
    let mut environment = answer(Section::GpuStack, COUNT, count.as_deref());
    for (index, device) in listed.stdout.lines().enumerate() {
        environment.add(Section::GpuStack, &format!("OpenCL device {index}"), device);
    }
    environment
}
