"A stand-in for KernelAbstractions.jl 0.9: what it takes to find a kernel's function and its first argument."
module KernelAbstractions

struct CPU end
struct GPU end

struct Kernel{Backend,F}
    backend::Backend
    f::F
end

(::Kernel)(arguments...; ndrange=nothing, workgroupsize=nothing) = error("the kernel was launched")

launch_config(::Kernel, ndrange, workgroupsize) = (ndrange, workgroupsize, 1:ndrange, true)
blocks(space) = space
mkcontext(::Kernel{CPU}, block, ndrange, space, is_checked) = block
mkcontext(::Kernel{GPU}, ndrange, space) = Int32(ndrange)
argconvert(::Kernel{GPU}, array::Array) = pointer(array)

end
