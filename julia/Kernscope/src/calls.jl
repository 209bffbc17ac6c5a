# What a method calls: callees that were not inlined, and the bodies of the tasks that it makes.

"A method, compiled for the tuple type `signature`, whose first parameter is the function's type."
struct Instance
    method::Method
    signature::Any
end

Base.:(==)(a::Instance, b::Instance) = a.method === b.method && a.signature == b.signature
Base.hash(instance::Instance, seed::UInt) = hash(instance.method, seed)

"The calls of one instance. `unseen` names one whose code is chosen at run time."
mutable struct Calls
    callees::Vector{Instance}
    unseen::Union{String,Nothing}
end

"The built-in functions that call what they are given."
const CALLING_BUILTINS = (:_apply_iterate, :_apply_pure, :_call_latest, :invokelatest, :invoke, :_call_in_world,
                          :invoke_in_world, :_call_in_world_total, :_task, :modifyfield!, :memoryrefmodify!)

parameters(signature) = Base.unwrap_unionall(signature).parameters

"The one method that calls of `signature` can reach, or nothing."
function only_instance(@nospecialize(signature))
    matches = Base._methods_by_ftype(signature, 1, Base.get_world_counter())
    matches isa Vector && length(matches) == 1 || return nothing
    return Instance(matches[1].method, matches[1].spec_types)
end

function is_julias(owner::Module)
    root = Base.moduleroot(owner)
    return root === Base || root === Core || startswith(something(pathof(root), ""), Sys.STDLIB)
end

"Whether a type is Julia's own, and can hold no value of anyone else's."
function is_closed(@nospecialize(type))
    type isa Union && return is_closed(type.a) && is_closed(type.b)
    type isa Union{UnionAll,TypeVar,Core.TypeofVararg} && return false
    type isa DataType || return true
    is_definite = !isabstracttype(type) || Base.isType(type)
    return is_definite && is_julias(parentmodule(type)) && all(is_closed, type.parameters)
end

"Whether it is Julia's own code on Julia's own types, which is the same for both sides."
is_closed(instance::Instance) = is_julias(instance.method.module) && is_closed(instance.signature)

function successors(statements, at)
    statement = statements[at]
    statement isa Core.ReturnNode && return Int[]
    statement isa Core.GotoNode && return [statement.label]
    statement isa Core.GotoIfNot && return [at + 1, statement.dest]
    Meta.isexpr(statement, :enter) && return [at + 1, statement.args[1]]
    isdefined(Core, :EnterNode) && statement isa Core.EnterNode && return [at + 1, statement.catch_dest]
    return [at + 1]
end

"For each statement, whether it does more than lead to an error."
function useful_statements(statements)
    returns = [it isa Core.ReturnNode && isdefined(it, :val) for it in statements]
    has_grown = true
    while has_grown
        has_grown = false
        for at in reverse(eachindex(statements))
            returns[at] || !any(next -> get(returns, next, false), successors(statements, at)) ||
                (returns[at] = has_grown = true)
        end
    end
    # A worker's endless loop is no error.
    return first(returns) ? returns : trues(length(statements))
end

function type_of_static_parameter(expression::Expr, code)
    expression.head === :static_parameter && code.parent isa Core.MethodInstance || return Any
    value = code.parent.sparam_vals[expression.args[1]]
    return value isa TypeVar ? Any : Core.Typeof(value)
end

function type_of(@nospecialize(value), code)
    value isa Core.SSAValue && return Core.Compiler.widenconst(code.ssavaluetypes[value.id])
    value isa Core.Argument && return Core.Compiler.widenconst(code.slottypes[value.n])
    # Only code that is not optimised has these three.
    value isa Core.SlotNumber && return Core.Compiler.widenconst(code.slottypes[value.id])
    nameof(typeof(value)) === :TypedSlot && return Core.Compiler.widenconst(value.typ)
    value isa Expr && return type_of_static_parameter(value, code)
    value isa QuoteNode && return Core.Typeof(value.value)
    value isa GlobalRef || return Core.Typeof(value)
    return isconst(value.mod, value.name) ? Core.Typeof(getglobal(value.mod, value.name)) : Any
end

"A call that Julia dispatches at run time. Its only method is worth comparing even where the types are open."
function add_dispatch!(calls::Calls, types)
    if types[1] <: Core.Builtin
        Base.issingletontype(types[1]) && nameof(types[1].instance) in CALLING_BUILTINS && (calls.unseen = "")
        return
    end
    signature = Tuple{types...}
    # With no method, it only leads to an error.
    Base._methods_by_ftype(signature, 1, Base.get_world_counter()) == [] && return
    is_known = Base.isdispatchtuple(Tuple{types[1]})
    callee = is_known ? only_instance(signature) : nothing
    callee === nothing || push!(calls.callees, callee)
    if (callee === nothing || !Base.isdispatchtuple(signature)) && !is_closed(signature)
        calls.unseen = is_known ? function_name(types[1]) : ""
    end
end

"Whether these are tuples whose elements make up one signature."
can_splat(types) = all(it -> it isa DataType && it <: Tuple, types) && !any(Base.isvatuple, types[1:end-1])

function add_statement!(calls::Calls, statement::Expr, code)
    head, arguments = statement.head, statement.args
    if head === :(=)
        arguments[2] isa Expr && add_statement!(calls, arguments[2], code)
    elseif head === :invoke || head === :invoke_modify
        target = arguments[1] isa Core.CodeInstance ? arguments[1].def : arguments[1]
        target isa Core.MethodInstance || return calls.unseen = ""
        push!(calls.callees, Instance(target.def, target.specTypes))
    elseif head === :call
        types = Any[type_of(argument, code) for argument in arguments]
        if Union{} in types
            # It is never reached.
        elseif types[1] === Type{Task} && length(types) > 1
            add_dispatch!(calls, types[2:2])
        elseif types[1] === typeof(Core._apply_iterate) && can_splat(types[4:end])
            add_dispatch!(calls, Any[types[3]; (type for tuple in types[4:end] for type in tuple.parameters)...])
        else
            add_dispatch!(calls, types)
        end
    elseif head === :foreigncall
        # A C function of one name is the same for both sides, as they are in one process.
        if occursin("jl_new_task", string(arguments[1]))
            add_dispatch!(calls, Any[type_of(arguments[6], code)])
        elseif arguments[1] isa Union{Core.SSAValue,Core.Argument}
            calls.unseen = ""
        end
    elseif head === :cfunction
        calls.unseen = ""
    end
end

function calls_of(instance::Instance; optimize=true)
    calls = Calls(Instance[], nothing)
    # `invoke` can reach a method that these types do not select.
    selected = only_instance(instance.signature)
    code = selected !== nothing && selected.method === instance.method ? typed_code(instance.signature; optimize) : nothing
    code isa Core.CodeInfo || return Calls(Instance[], string(instance.method.name))
    for (statement, is_useful) in zip(code.code, useful_statements(code.code))
        is_useful && statement isa Expr && add_statement!(calls, statement, code)
    end
    return calls
end

"""
The calls in the source of `instance`, inlined or not, of methods that are not Julia's own. Julia's
own are looked through, since `map` or a broadcast leads back to the user's functions.
"""
function calls_as_written(instance::Instance, direct_calls)
    calls, found, known = Calls(Instance[], nothing), [instance], Set([instance])
    for caller in found
        length(found) > MOST_SEARCHED && (calls.unseen = ""; break)
        direct = direct_calls(caller)
        calls.unseen === nothing && (calls.unseen = direct.unseen)
        for callee in direct.callees
            if !is_julias(callee.method.module)
                push!(calls.callees, callee)
            elseif !is_closed(callee) && !(callee in known)
                push!(known, callee)
                push!(found, callee)
            end
        end
    end
    return calls
end

function typed_code(@nospecialize(signature); optimize=true)
    try
        return only(Base.code_typed_by_type(signature; optimize, debuginfo=:none))[1]
    catch error
        # A generated function has no code for types that are open.
        error isa InterruptException && rethrow()
        return nothing
    end
end

function function_name(@nospecialize(type))
    type = Base.unwrap_unionall(type)
    Base.isType(type) && return string(type.parameters[1])
    type isa DataType || return string(type)
    is_named = type <: Function && Base.issingletontype(type)
    return string(is_named ? nameof(type.instance) : nameof(type))
end
