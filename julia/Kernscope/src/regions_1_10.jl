# How a task learns in which region it was made, in a Julia without scoped values.
#
# A new task inherits only its maker's `logstate`. So a region gives its task a copy of that, and is
# known by the copy's address. The lead task gets no copy, since a task that has one would not see a
# later `global_logger`. A task that has inherited none was therefore made by the lead.

const LEAD_REGION = Ref{Union{Region,Nothing}}(nothing)
const BY_LOGSTATE = Dict{Ptr{Cvoid},Region}()

"What a region of the lead task has replaced. `spawns` changes whenever the task makes another."
struct OuterLead
    region::Union{Region,Nothing}
    spawns::UInt64
end

"Both are boxed, and the boxes are what matters."
mutable struct LogStates
    outer::Any
    own::Any
end

address_of(@nospecialize(box)) = ccall(:jl_value_ptr, Ptr{Cvoid}, (Any,), box)
@noinline logstate_of(task::Task) = task.logstate

function enclosing()
    task = current_task()
    region = @lock REGIONS_LOCK get(BY_LOGSTATE, address_of(logstate_of(task)), nothing)
    region === nothing || return region
    region = LEAD_REGION[]
    while region !== nothing && region.task !== task
        outer = region.replaced::OuterLead
        outer.spawns == region.task.rngState4 || break
        region = outer.region
    end
    return region
end

function hand_down!(region::Region, leads::Bool)
    task = region.task
    if leads
        region.replaced = OuterLead(LEAD_REGION[], task.rngState4)
        LEAD_REGION[] = region
    else
        outer, state = logstate_of(task), Base.CoreLogging.current_logstate()
        task.logstate = Base.CoreLogging.LogState(state.min_enabled_level, state.logger)
        region.replaced = states = LogStates(outer, logstate_of(task))
        BY_LOGSTATE[address_of(states.own)] = region
    end
end

take_back!(region::Region) = take_back!(region, region.replaced)
take_back!(::Region, outer::OuterLead) = LEAD_REGION[] = outer.region

function take_back!(region::Region, states::LogStates)
    delete!(BY_LOGSTATE, address_of(states.own))
    region.task.logstate = states.outer
end
