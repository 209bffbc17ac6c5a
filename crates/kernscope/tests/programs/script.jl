# Launches an OpenCL kernel by ccall from every kind of Julia frame. `launch` stands for a package.
const CL = "libOpenCL.so.1"
const Handle = Ptr{Cvoid}
platform, device = Ref{Handle}(), Ref{Handle}()
@ccall CL.clGetPlatformIDs(1::Cuint, platform::Ptr{Handle}, C_NULL::Handle)::Cint
@ccall CL.clGetDeviceIDs(platform[]::Handle, 0xffffffff::UInt64, 1::Cuint, device::Ptr{Handle}, C_NULL::Handle)::Cint
context = @ccall CL.clCreateContext(C_NULL::Handle, 1::Cuint, device::Ptr{Handle}, C_NULL::Handle, C_NULL::Handle, C_NULL::Handle)::Handle
const QUEUE = @ccall CL.clCreateCommandQueue(context::Handle, device[]::Handle, 0::UInt64, C_NULL::Handle)::Handle
program = @ccall CL.clCreateProgramWithSource(context::Handle, 1::Cuint, ["kernel void idle() {}"]::Ptr{Cstring}, C_NULL::Handle, C_NULL::Handle)::Handle
@ccall CL.clBuildProgram(program::Handle, 0::Cuint, C_NULL::Handle, C_NULL::Handle, C_NULL::Handle, C_NULL::Handle)::Cint
const KERNEL = @ccall CL.clCreateKernel(program::Handle, "idle"::Cstring, C_NULL::Handle)::Handle
@noinline launch() = @ccall CL.clEnqueueTask(QUEUE::Handle, KERNEL::Handle, 0::Cuint, C_NULL::Handle, C_NULL::Handle)::Cint

function step()
    launch() # @first
    launch() # @second
    return nothing
end
@inline inlined() = launch() + 1 # @inlined
@noinline calls_inlined() = inlined() + 1
@noinline keyword(; by=1) = launch() + by # @keyword
@noinline anonymous() = map(x -> launch() + x, [1, 2]) # @anonymous
on_task() = launch() + 1 # @task

foreach(_ -> step(), 1:3)
calls_inlined()
keyword(by=2)
anonymous()
wait(Threads.@spawn on_task())
launch() # @top
if device[] != C_NULL
    launch() # @in_block
    launch() # @later_in_block
end
@elapsed begin
    launch() # @in_macro
end
for _ in 1:2
    launch() # @loop
end
@ccall CL.clFinish(QUEUE::Handle)::Cint
