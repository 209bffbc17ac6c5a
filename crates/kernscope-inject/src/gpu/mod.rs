//! CUDA and HIP. Both report API calls as they happen, and the device's work later, on another
//! thread and in any order. A correlation id joins the two.

mod calls;
mod code_object;
mod cuda;
mod functions;
mod hip;
mod launches;
mod memory;
mod memory_calls;
mod recent;
mod timer;
mod uri;

pub fn flush() {
    cuda::flush();
    hip::flush();
}
