# Declares the work of kernels and regions, from which reports give their rates.

whole_amount(amount::Real) = isfinite(amount) ? round(Int64, clamp(amount, 0, Int64(2)^62)) : Int64(0)

"""
    Kernscope.kernel_work(; bytes=0, flops=0)

Says what the next kernel that this task launches moves and computes.
"""
@inline function kernel_work(; bytes::Real=0, flops::Real=0)
    recorder = RECORDER[]
    recorder === nothing && return nothing
    return ccall(recorder.kernel_work, Cvoid, (Int64, Int64, Ptr{Cvoid}),
                 whole_amount(bytes), whole_amount(flops), cglobal(:jl_get_pgcstack))
end

"""
    Kernscope.region_work(; bytes=0, flops=0)

Adds to what this call of the task's innermost `@region` moves and computes.
"""
@inline function region_work(; bytes::Real=0, flops::Real=0)
    recorder = RECORDER[]
    recorder === nothing && return nothing
    return ccall(recorder.region_work, Cvoid, (Int64, Int64), whole_amount(bytes), whole_amount(flops))
end
