# Machine code reaches Julia's objects by their addresses, which `kernscope code diff` ignores. So
# code that reads another table or prints another text would read the same. Typed code names them.

"What stands for objects in a listing: long numbers, and from Julia 1.12 numbered names."
addresses_in(text) = [it.match for it in eachmatch(r"\b\d{10,}\b|\b0x[[:xdigit:]]{9,}\b|jl_global#\d+", text)]

"What a constant is known by. Each side has closures of its own, and may have its own copy of a module."
function identity_of(@nospecialize(value))
    value isa Function && return nothing
    value isa Type && return value <: Function ? nothing : nameof_type(value)
    value isa Array && isbitstype(eltype(value)) && return (typeof(value), value)
    value isa Union{String,Symbol,Regex} && return value
    ismutable(value) && return objectid(value)
    isprimitivetype(typeof(value)) && return (typeof(value), value)
    fields = (identity_of(getfield(value, at)) for at in 1:nfields(value) if isdefined(value, at))
    return (nameof(typeof(value)), fields...)
end

function nameof_type(@nospecialize(type))
    type isa DataType && !any(it -> it isa Core.TypeofVararg, type.parameters) || return string(type)
    return (nameof(type), map(identity_of, Tuple(type.parameters))...)
end

"Adds the constants and the global variables in a statement of typed code."
function constants_in!(found, @nospecialize(node))
    if node isa Expr
        is_call = node.head in (:invoke, :invoke_modify)
        node.head === :boundscheck || foreach(it -> constants_in!(found, it), node.args[1+is_call:end])
    elseif node isa Union{Core.ReturnNode,Core.PiNode,Core.UpsilonNode}
        isdefined(node, :val) && constants_in!(found, node.val)
    elseif node isa Core.PhiNode
        foreach(at -> isassigned(node.values, at) && constants_in!(found, node.values[at]), eachindex(node.values))
    elseif node isa GlobalRef
        is_constant = isconst(node.mod, node.name) && isdefined(node.mod, node.name)
        value = is_constant ? getglobal(node.mod, node.name) : nothing
        # Two variables or buffers are not one, whatever they hold just now.
        value isa Function || push!(found, is_constant && (value isa Type || !ismutable(value)) ? identity_of(value) : (node.name, identity_of(value)))
    elseif node isa QuoteNode
        push!(found, identity_of(node.value))
    elseif !(node isa Union{Core.SSAValue,Core.Argument,Core.GotoNode,Core.GotoIfNot,Core.PhiCNode} || nameof(typeof(node)) === :EnterNode)
        push!(found, identity_of(node))
    end
    return found
end

function constants_of(instance::Instance)
    code = typed_code(instance.signature)
    return code isa Core.CodeInfo ? filter(!isnothing, foldl(constants_in!, code.code; init=[])) : []
end

"Whether the machine code of two counterparts may use other objects, however alike it reads."
function uses_other_objects(pair::Counterparts, texts, levels)
    all(level -> level.type in (:llvm, :native), levels) && !any(isnothing, pair) || return false
    return addresses_in(texts[1]) != addresses_in(texts[2]) && !isequal(constants_of(pair[1]), constants_of(pair[2]))
end

"The level at which such counterparts are compared, if their machine code reads the same."
naming_levels() = (Level(:typed), Level(:typed))

"The listings of two subjects, without their callees."
function listings_alone(subjects, levels)
    texts = map(listing, subjects, levels)
    is_hidden = uses_other_objects(map(root_of, subjects, levels), texts, levels) && isempty(edited_methods(texts...))
    return is_hidden ? map(listing, subjects, naming_levels()) : texts
end
