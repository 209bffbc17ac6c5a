# The surface form of a method: its definition, parsed again from its file or the REPL's history.

function file_text(file::AbstractString)
    entry = match(r"^REPL\[(\d+)\]$", file)
    if entry !== nothing && isdefined(Base, :active_repl) && Base.active_repl !== nothing
        history = Base.active_repl.interface.modes[1].hist
        return get(history.history, history.start_idx + parse(Int, entry[1]), nothing)
    end
    path = Base.find_source_file(file)
    return path !== nothing && isfile(path) ? read(path, String) : nothing
end

"The call in a definition's signature, without its `where` and its return type."
call_in(signature) = Meta.isexpr(signature, (:where, :(::))) ? call_in(signature.args[1]) : signature

is_definition(it) = Meta.isexpr(it, (:function, :(=)), 2) && Meta.isexpr(call_in(it.args[1]), :call)

"Whether `expression` defines `name` at `line`, perhaps under macros such as `@inline`."
function defines(expression, name::Symbol, line::Integer)
    if Meta.isexpr(expression, :macrocall)
        return !(expression.args[1] isa GlobalRef) && defines(expression.args[end], name, line)
    end
    is_definition(expression) && Meta.isexpr(expression.args[2], :block) || return false
    start = get(expression.args[2].args, 1, nothing)
    defined = call_in(expression.args[1]).args[1]
    Meta.isexpr(defined, :.) && defined.args[end] isa QuoteNode && (defined = defined.args[end].value)
    # A callable object's method has no name in its source.
    return start isa LineNumberNode && start.line == line && (defined === name || Meta.isexpr(defined, (:(::), :curly)))
end

function definitions!(found, expression, name, line)
    # What is quoted or under `@eval` is a template, which may stand for many methods.
    expression isa Expr && expression.head !== :quote && expression.args[1:min(1, end)] != [Symbol("@eval")] || return found
    defines(expression, name, line) && return push!(found, expression)
    return foldl((found, inner) -> definitions!(found, inner, name, line), expression.args; init=found)
end

"The expression that defines `method`, or nothing."
function definition_of(method::Method)
    file, line = Base.updated_methodloc(method)
    text = file_text(string(file))
    found = text === nothing ? [] : definitions!([], Meta.parseall(text), method.name, line)
    return length(found) == 1 ? only(found) : nothing
end

"`expression` without line numbers, and with each definition in its long form."
tidied(expression) = expression
function tidied(expression::Expr)
    arguments = Any[it isa LineNumberNode ? nothing : tidied(it) for it in expression.args
                    if !(it isa LineNumberNode) || expression.head === :macrocall]
    is_definition(expression) || return Expr(expression.head, arguments...)
    body = arguments[2]
    return Expr(:function, arguments[1], Meta.isexpr(body, :block) ? body : Expr(:block, body))
end

function source_text(expression)
    is_wrapped(it) = Meta.isexpr(it, :macrocall) && (is_definition(it.args[end]) || is_wrapped(it.args[end]))
    # Julia would put the definition in brackets.
    is_wrapped(expression) || return sprint(Base.show_unquoted, expression)
    return join([string(expression.args[1]); map(source_text, expression.args[3:end])], ' ')
end

source_listing(name, expression) = "# Julia source of $name\n$(source_text(tidied(expression)))\n"
