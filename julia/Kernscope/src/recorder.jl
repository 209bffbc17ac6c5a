# Finds the recorder, if its library is in this process.

"The library's table of functions, as in `interface.rs`."
struct Recorder
    size::Csize_t
    open::Ptr{Cvoid}
    close::Ptr{Cvoid}
    pop::Ptr{Cvoid}
    repeat::Ptr{Cvoid}
    pause::Ptr{Cvoid}
    resume::Ptr{Cvoid}
    unused::NTuple{5,Ptr{Cvoid}}
    begin_in_task::Ptr{Cvoid}
    end_in_task::Ptr{Cvoid}
    kernel_work::Ptr{Cvoid}
    region_work::Ptr{Cvoid}
end

const RECORDER = Ref{Union{Nothing,Recorder}}(nothing)
"The folder that is being recorded into."
const RECORDING = Ref("")
"Whether regions go on to other tools, whose ranges belong to a thread."
const IS_FORWARDED = Ref(false)

exported(name) = ccall(:dlsym, Ptr{Cvoid}, (Ptr{Cvoid}, Cstring), C_NULL, name)

function find_recorder()
    getter = exported("kernscope_get_interface")
    table = getter == C_NULL ? C_NULL : ccall(getter, Ptr{Recorder}, ())
    if table != C_NULL && unsafe_load(Ptr{Csize_t}(table)) < sizeof(Recorder)
        @warn "The kernscope command is older than Kernscope.jl, so regions are not recorded. Install both from one release."
        table = C_NULL
    end
    RECORDER[] = table == C_NULL ? nothing : unsafe_load(table)
    RECORDER[] === nothing || compile_regions()
    IS_FORWARDED[] = !isempty(get(ENV, "KERNSCOPE_RECORDING_FORWARD", ""))
    RECORDING[] = get(ENV, "KERNSCOPE_RECORDING", get(ENV, "KERNSCOPE_OUTPUT", ""))
    return nothing
end

"Leaves out what all threads do from now until `Kernscope.resume()`."
pause() = RECORDER[] === nothing ? nothing : ccall(RECORDER[].pause, Cvoid, ())

"Ends a `Kernscope.pause()`, or that of `kernscope run --start-paused`."
resume() = RECORDER[] === nothing ? nothing : ccall(RECORDER[].resume, Cvoid, ())
