# Regions, and the profile of one expression.

"The start of the library's table of functions, as in kernscope.h."
struct Recorder
    size::Csize_t
    open::Ptr{Cvoid}
    close::Ptr{Cvoid}
    pop::Ptr{Cvoid}
    repeat::Ptr{Cvoid}
    pause::Ptr{Cvoid}
    resume::Ptr{Cvoid}
end

const RECORDER = Ref{Union{Nothing,Recorder}}(nothing)
"The folder that is being recorded into."
const RECORDING = Ref("")

exported(name) = ccall(:dlsym, Ptr{Cvoid}, (Ptr{Cvoid}, Cstring), C_NULL, name)

function find_recorder()
    getter = exported("kernscope_get_interface")
    table = getter == C_NULL ? C_NULL : ccall(getter, Ptr{Recorder}, ())
    RECORDER[] = table == C_NULL ? nothing : unsafe_load(table)
    RECORDING[] = get(ENV, "KERNSCOPE_RECORDING", get(ENV, "KERNSCOPE_OUTPUT", ""))
    return nothing
end

"Leaves out what all threads do from now until `Kernscope.resume()`."
pause() = RECORDER[] === nothing ? nothing : ccall(RECORDER[].pause, Cvoid, ())

"Ends a `Kernscope.pause()`, or that of `kernscope run --start-paused`."
resume() = RECORDER[] === nothing ? nothing : ccall(RECORDER[].resume, Cvoid, ())

function open_region(name)
    recorder, task = RECORDER[], current_task()
    recorder === nothing && return (UInt64(0), task.sticky)
    # A region must end on the thread where it began.
    was_sticky, task.sticky = task.sticky, true
    text = string(name)
    token = ccall(recorder.open, UInt64, (Ptr{Cvoid}, UInt32, Ptr{UInt8}, Csize_t), C_NULL, 0, text, sizeof(text))
    return (token, was_sticky)
end

function close_region((token, was_sticky))
    token == 0 && return
    ccall(RECORDER[].close, Cvoid, (UInt64,), token)
    current_task().sticky = was_sticky
    return
end

"""
    @region name expression

Times the expression as a region of the tree, and gives its value. It does nothing more when no
recording is being made.
"""
macro region(name, expression)
    # Unlike `try`, this form adds no scope, so assignments in the expression stay visible.
    guarded = Expr(:tryfinally, esc(expression), :(close_region(opened)))
    return Expr(:block, __source__, :(local opened = open_region($(esc(name)))), guarded)
end

"""
    Kernscope.attach()

Loads kernscope's library into this process, paused, for [`@profile`](@ref). A runtime finds its
tools when it starts, so call this before the first use of OpenCL, HIP, Kokkos or OpenMP. CUDA may
be running already. Under `kernscope run` there is nothing to do.
"""
function attach()
    RECORDER[] === nothing || return
    library = sprint(io -> run_command(io, ["lib"])) |> chomp
    ENV["KERNSCOPE_RECORDING"] = mktempdir()
    for name in ("OPENCL_LAYERS", "ROCP_TOOL_LIBRARIES", "OMP_TOOL_LIBRARIES", "KOKKOS_TOOLS_LIBS",
                 "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH")
        get!(ENV, name, library)
    end
    was_loaded(part) = any(path -> occursin(part, path), loaded)
    loaded = Libc.Libdl.dllist()
    Libc.Libdl.dlopen(library, Libc.Libdl.RTLD_GLOBAL)
    find_recorder()
    pause()
    IS_ATTACHED[] = true
    was_loaded("libcuda.so") && ccall(exported("InitializeInjection"), Cint, ())
    for runtime in filter(was_loaded, ["libpocl", "libamdhip64", "libgomp", "libomp"])
        @warn "$runtime was loaded before kernscope, so its kernels may be missing. Call `Kernscope.attach()` first, or start Julia under `kernscope run`."
    end
end

const IS_ATTACHED = Ref(false)
const PROFILES_MADE = Threads.Atomic{Int}(0)

function start_profile()
    attach()
    IS_ATTACHED[] && resume()
    name = "@profile $(Threads.atomic_add!(PROFILES_MADE, 1) + 1)"
    return (name, open_region(name))
end

function finish_profile((name, opened); io=stdout, options...)
    close_region(opened)
    IS_ATTACHED[] && pause()
    ccall(exported("kernscope_flush"), Cvoid, ())
    run_command(io, ["report", RECORDING[], "--within", name, flags(options)...])
end

"""
    Kernscope.@profile [io=stdout] [view=:tree] [skip="..."] expression

Prints kernscope's tables for one expression, and gives its value. Keywords are the options of
`kernscope report`. It is not exported, since `Profile` and `CUDA` have macros of this name.
"""
macro profile(arguments...)
    options = [Expr(:kw, pair.args[1], esc(pair.args[2])) for pair in arguments[1:end-1]]
    finish = :(finish_profile(started; $(options...)))
    return Expr(:block, __source__, :(local started = start_profile()), Expr(:tryfinally, esc(arguments[end]), finish))
end
