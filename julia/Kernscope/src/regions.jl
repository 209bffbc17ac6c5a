# Regions. They belong to their task, which may give way to others and change its thread.

mutable struct Region
    const token::UInt64
    const task::Task
    "The region that it is in: its task's own, or the one in which the task was made."
    const parent::Union{Region,Nothing}
    @atomic is_open::Bool
    "What `hand_down!` has replaced."
    replaced::Any
end

"The region of the `@profile` that is under way. Its task leads in place of the root task."
const PROFILED = Ref{Union{Region,Nothing}}(nothing)
"The recorder knows a task by an address, so one with an open region must not be collected."
const OPEN_REGIONS = Base.IdSet{Region}()
const REGIONS_LOCK = Threads.SpinLock()

is_lead(task::Task) = (profiled = PROFILED[]; task === (profiled === nothing ? Base.roottask : profiled.task))

# `enclosing()` is the running task's innermost region, or else the one in which the task was made.
@static if isdefined(Base, :ScopedValues)
    const ENCLOSING = Base.ScopedValues.ScopedValue{Union{Region,Nothing}}(nothing)

    enclosing() = ENCLOSING[]
    hand_down!(::Region, _) = nothing
    take_back!(::Region) = nothing

    scope_in(::Nothing) = Core.current_scope()
    scope_in(region::Region) = Base.ScopedValues.Scope(Core.current_scope(), ENCLOSING => region)
    guarded(body, cleanup, region) = Expr(:tryfinally, body, cleanup, :(scope_in($region)))
else
    include("regions_1_10.jl")
    scope_in(_) = nothing
    guarded(body, cleanup, _) = Expr(:tryfinally, body, cleanup)
end

function innermost_open(region)
    while region !== nothing && !(@atomic region.is_open)
        region = region.parent
    end
    return region === nothing ? PROFILED[] : region
end

@inline open_region(name; leads=false) = RECORDER[] === nothing ? nothing : begin_region(string(name), leads)

@noinline function begin_region(name::AbstractString, leads::Bool)
    recorder, task, text = RECORDER[]::Recorder, current_task(), String(name)
    parent, leads = innermost_open(enclosing()), leads || is_lead(task)
    token = if IS_FORWARDED[]
        task.sticky = true
        ccall(recorder.open, UInt64, (Ptr{Cvoid}, UInt32, Ptr{UInt8}, Csize_t), C_NULL, 0, text, sizeof(text))
    else
        ccall(recorder.begin_in_task, UInt64, (Ptr{Cvoid}, UInt64, Bool, Ptr{UInt8}, Csize_t),
              cglobal(:jl_get_pgcstack), parent === nothing ? 0 : parent.token, leads, text, sizeof(text))
    end
    token == 0 && return nothing
    region = Region(token, task, parent, true, nothing)
    @lock REGIONS_LOCK (push!(OPEN_REGIONS, region); hand_down!(region, leads))
    return region
end

close_region(::Nothing) = nothing

@noinline function close_region(region::Region)
    @atomic region.is_open = false
    recorder = RECORDER[]::Recorder
    ccall(IS_FORWARDED[] ? recorder.close : recorder.end_in_task, Cvoid, (UInt64,), region.token)
    @lock REGIONS_LOCK (delete!(OPEN_REGIONS, region); take_back!(region))
    return nothing
end

"Compiles what runs inside a region, or the first one would be timed with its compilation."
function compile_regions()
    for f in (close_region, scope_in)
        Base.invokelatest(precompile, f, (Region,))
    end
end

"""
    @region name expression

Times the expression as a region of the tree, and gives its value. It does nothing more when no
recording is being made.

The region holds what its task launches, and the regions of the tasks that are made in it.
"""
macro region(name, expression)
    # Unlike `try`, this form adds no scope, so assignments in the expression stay visible.
    body = guarded(esc(expression), :(close_region(opened)), :opened)
    return Expr(:block, __source__, :(local opened = open_region($(esc(name)))), body)
end
