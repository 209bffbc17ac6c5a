# The levels of GPUs by name, such as `type=:ptx`. The package for the GPU prints the code.

"For each level: the package, its function that prints it, and that which makes a device's argument of the host's."
const DEVICE_LEVELS = (
    cuda_llvm=(:CUDA, :code_llvm, :cudaconvert), ptx=(:CUDA, :code_ptx, :cudaconvert), sass=(:CUDA, :code_sass, :cudaconvert),
    rocm_llvm=(:AMDGPU, :code_llvm, :rocconvert), gcn=(:AMDGPU, :code_gcn, :rocconvert),
    one_llvm=(:oneAPI, :code_llvm, :kernel_convert), spirv=(:oneAPI, :code_spirv, :kernel_convert))

struct DevicePrinter
    print_code::Any
    convert::Any
    defaults::NamedTuple
end

"The printer that `type` names, or else `type` itself."
function device_printer(type)
    type isa Symbol && haskey(DEVICE_LEVELS, type) || return type
    name, print_code, convert = DEVICE_LEVELS[type]
    loaded = filter(it -> nameof(it) === name, Base.loaded_modules_array())
    isempty(loaded) && throw(ArgumentError("type=:$type needs `using $name`"))
    # SASS is always a whole kernel's. The others leave out its callees unless asked.
    defaults = type === :sass ? (;) : (kernel=true, dump_module=true)
    return DevicePrinter(getglobal(first(loaded), print_code), getglobal(first(loaded), convert), defaults)
end

"The code of a kernel, for the arguments that a launch would give it."
function print_device_code(io::IO, printer::DevicePrinter, call::Call; options...)
    call.on_device === nothing && call.arguments === nothing &&
        throw(ArgumentError("a GPU's code is that of a kernel's call, such as `kernel!(array)`, with no keywords"))
    (; f, types) = call.on_device !== nothing ? call.on_device :
                   Call(printer.convert(call.f), Base.typesof(map(printer.convert, call.arguments)...))
    printer.print_code(io, f, types; printer.defaults..., options...)
end
