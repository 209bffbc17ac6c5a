# The profile of one expression.

"""
    Kernscope.attach(; trace=false)

Loads kernscope's library into this process, paused, for [`@profile`](@ref). A runtime finds its
tools when it starts, so call this before the first use of OpenCL, HIP, Kokkos or LLVM's OpenMP. CUDA
and gcc's OpenMP may be running already. Under `kernscope run` there is nothing to do.

With `trace=true`, profiles keep each launch, for the timeline and the table `trace`.
"""
function attach(; trace::Bool=false)
    RECORDER[] === nothing || return
    library = chomp(output_of(["lib"]))
    ENV["KERNSCOPE_RECORDING"] = mktempdir()
    ENV["KERNSCOPE_RECORDING_SAMPLES"] = "1"
    trace && (ENV["KERNSCOPE_TRACE"] = "1")
    for name in ("OPENCL_LAYERS", "ROCP_TOOL_LIBRARIES", "OMP_TOOL_LIBRARIES", "KOKKOS_TOOLS_LIBS",
                 "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH")
        get!(ENV, name, library)
    end
    was_loaded(part) = any(path -> occursin(part, path), loaded)
    loaded = Libc.Libdl.dllist()
    Libc.Libdl.dlopen(library, Libc.Libdl.RTLD_GLOBAL)
    find_recorder()
    RECORDER[] === nothing && throw(CommandError("$library could not be used as the recorder."))
    pause()
    IS_ATTACHED[] = true
    was_loaded("libcuda.so") && ccall(exported("InitializeInjection"), Cint, ())
    for runtime in filter(was_loaded, ["libpocl", "libamdhip64", "libomp"])
        @warn "$runtime was loaded before kernscope, so its kernels may be missing. Call `Kernscope.attach()` first, or start Julia under `kernscope run`."
    end
end

const IS_ATTACHED = Ref(false)
const PROFILES_MADE = Threads.Atomic{Int}(0)
const PROFILES_UNDER_WAY = Threads.Atomic{Int}(0)
"What `kernscope_begin_profile` gave, while a profile is under way."
const SAMPLING_HELPER = Ref(C_NULL)

"Does what `kernscope run` would have done from the start, such as sampling."
function begin_recording()
    SAMPLING_HELPER[] = ccall(exported("kernscope_begin_profile"), Ptr{Cvoid}, ())
    resume()
end

function end_recording()
    pause()
    ccall(exported("kernscope_end_profile"), Cvoid, (Ptr{Cvoid},), SAMPLING_HELPER[])
end

"The root of every profile, so that two of them can be compared."
const ROOT_NAME = "@profile"

struct StartedProfile
    "The name of a region around the root, which tells this profile from the others in the recording."
    name::String
    numbered::Union{Region,Nothing}
    root::Union{Region,Nothing}
    outer::Union{Region,Nothing}
    io::Union{IO,Nothing}
    options::Dict{Symbol,Any}
end

function start_profile(; io=nothing, options...)
    # Before the expression runs, which may take long.
    check_options(["report"], keys(options))
    attach()
    kept = Dict{Symbol,Any}(options)
    precompile(stop_profile, (StartedProfile,))
    Threads.atomic_add!(PROFILES_UNDER_WAY, 1) == 0 && IS_ATTACHED[] && begin_recording()
    name = "$ROOT_NAME $(Threads.atomic_add!(PROFILES_MADE, 1) + 1)"
    numbered, outer = open_region(name; leads=true), PROFILED[]
    PROFILED[] = root = open_region(ROOT_NAME; leads=true)
    return StartedProfile(name, numbered, root, outer, io, kept)
end

function stop_profile(started)
    PROFILED[] = started.outer
    close_region(started.root)
    close_region(started.numbered)
    Threads.atomic_sub!(PROFILES_UNDER_WAY, 1) == 1 && IS_ATTACHED[] && end_recording()
end

function finish_profile(started, @nospecialize(value))
    ccall(exported("kernscope_flush"), Cvoid, ())
    folder = mktempdir()
    numbered, path = joinpath(folder, "numbered.ksp"), joinpath(folder, replace(started.name[2:end], ' ' => '-') * ".ksp")
    output_of(["export", RECORDING[], "--format=ksp", "--within", started.name, "--output", numbered])
    output_of(["export", numbered, "--format=ksp", "--within", ROOT_NAME, "--output", path])
    rm(numbered)
    profile = Profile(path, value, started.options)
    # Nothing shows a value in a script.
    io = something(started.io, isinteractive() ? devnull : stdout)
    io === devnull || (show(io, MIME"text/plain"(), profile); println(io))
    return profile
end

"""
    Kernscope.@profile [io=...] [view=:tree] [skip="..."] expression

Runs the expression, and gives its [`Profile`](@ref). In a script, or if `io` is given, it also prints
the report. Other keywords are the options of `kernscope report`. It is not exported, since `Profile`
and `CUDA` have macros of this name.
"""
macro profile(arguments...)
    !isempty(arguments) && all(is_assignment, arguments[1:end-1]) ||
        throw(ArgumentError("@profile takes options such as `view=:tree`, and then one expression"))
    start = :(local started = start_profile(; $(map(option, arguments[1:end-1])...)))
    value = guarded(esc(arguments[end]), :(stop_profile(started)), :(started.root))
    return Expr(:block, __source__, start, :(local value = $value), :(finish_profile(started, value)))
end
