# What the arguments of `@code_for` and `@code_diff` stand for: options, calls and listings.

"A method, known by a function and the types of its arguments."
struct Call
    f::Any
    types::Any
    "For a launch on a GPU: the call that the device makes."
    on_device::Union{Call,Nothing}
    "The values, if it was written as a plain call."
    arguments::Union{Tuple,Nothing}
end

Call(f, types, on_device=nothing) = Call(f, types, on_device, nothing)

"What `f(arguments...; keywords...)` stands for. An extension adds a method for its kernels."
call_of(f, arguments...; keywords...) = plain_call(f, arguments, values(keywords))

function plain_call(@nospecialize(f), @nospecialize(arguments), @nospecialize(keywords))
    isempty(keywords) && return Call(f, Base.typesof(arguments...), nothing, arguments)
    return Call(Core.kwcall, Base.typesof(keywords, f, arguments...))
end

"A quoted expression."
struct Quoted
    expression::Any
end

# Julia's own macro code treats `a.b` as a call only for a function whose name begins so.
code_call(f, types) = Call(f, types)

"The listing in what a macro such as `@code_typed` or `@device_code_typed` returns."
returned(text::AbstractString) = text
returned(::Nothing) = ""
returned(results::Union{AbstractVector,AbstractDict}) = join(map(returned, collect(values(results))), '\n')
returned(result) = repr(MIME"text/plain"(), result)

"What `produce` prints; or if it prints nothing, what it returns."
function captured(produce)
    mktemp() do path, file
        result = redirect_stdout(produce, file)
        close(file)
        printed = read(path, String)
        isempty(printed) ? returned(result) : printed
    end
end

"A variable or a literal, which may hold a listing or an expression."
held(value) = value isa Expr ? Quoted(value) : returned(value)

"Whether the expression must be evaluated, since it gives a listing."
function is_listing(expression::Expr)
    expression.head === :string && return true
    expression.head in (:call, :macrocall) || return false
    pattern = expression.head === :call ? r"(^|\.)code_\w+$" : r"@(\w+_)?code(_\w+)?$|_str$"
    return occursin(pattern, string(expression.args[1]))
end

"Whether it is one call, which `@code_llvm` would look into."
function is_one_call(expression::Expr)
    head, arguments = expression.head, expression.args
    head === :call && return !(arguments[1] isa Symbol && arguments[1] !== :.. && startswith(string(arguments[1]), '.'))
    head === :. && return arguments[end] isa QuoteNode
    head === :do && return Meta.isexpr(arguments[1], :call)
    # Julia's macros fail on `a[end] = x`.
    head === :(=) && return Meta.isexpr(arguments[1], (:ref, :.)) && isdisjoint(symbols_in!(Symbol[], arguments[1]), (:begin, :end))
    return head in (:ref, :vect, :hcat, :vcat, :typed_hcat, :typed_vcat, Symbol("'"))
end

symbols_in!(found, _) = found
symbols_in!(found, name::Symbol) = push!(found, name)
symbols_in!(found, expression::Expr) = foldl(symbols_in!, expression.args; init=found)

"""
A function whose body is `statement`, such as a broadcast or a loop, and whose arguments are the
variables in it. Nothing of the statement is run.
"""
function as_function(statement::Expr, caller::Module, source::LineNumberNode, locals)
    names = unique(symbols_in!(Symbol[], statement))
    variables = filter(name -> haskey(locals, name) || isdefined(caller, name) && !isconst(caller, name), names)
    values = Any[get(() -> getglobal(caller, name), locals, name) for name in variables]
    name = :statement in names ? gensym(:statement) : :statement
    definition = Expr(:function, Expr(:call, name, variables...), Expr(:block, source, statement))
    return Call(Core.eval(caller, Expr(:let, Expr(:block), Expr(:block, Expr(:local, name), definition))), Base.typesof(values...))
end

"`f(x; k)` as `call_of(f, x; k)`."
function with_callee_as_argument(call::Expr)
    f, arguments... = call.args
    at = !isempty(arguments) && Meta.isexpr(arguments[1], :parameters) ? 2 : 1
    return Expr(:call, call_of, insert!(arguments, at, f)...)
end

function subject(caller::Module, source::LineNumberNode, expression)
    (expression isa QuoteNode || Meta.isexpr(expression, :quote)) && return :(Quoted($(esc(expression))))
    expression isa Expr || return :(held($(esc(expression))))
    is_listing(expression) && return :(captured(() -> $(esc(expression))))
    is_assignment(expression) && return subject(caller, source, expression.args[2])
    if is_one_call(expression)
        # Julia may turn a power into another call.
        expression.head === :call && expression.args[1] !== :^ && return esc(with_callee_as_argument(expression))
        call = InteractiveUtils.gen_call_with_extracted_types(caller, :code_call, deepcopy(expression))
        is_refused = Meta.isexpr(call, :call) && call.args[1] === :error
        is_refused || return call
    end
    return :(as_function($(QuoteNode(expression)), $caller, $(QuoteNode(source)), $(esc(Expr(:locals)))))
end

is_assignment(argument) = Meta.isexpr(argument, :(=)) && argument.args[1] isa Symbol

function option(argument)
    is_assignment(argument) && return Expr(:kw, argument.args[1], esc(argument.args[2]))
    return argument isa Symbol ? Expr(:kw, argument, esc(argument)) : Expr(:kw, :type, argument)
end

"The call of `f` that a macro's arguments stand for: `count` subjects, and options."
function expand(caller::Module, source::LineNumberNode, f::Symbol, count::Int, arguments)
    # A bare `type` is short for `type=type`.
    places = findall(it -> !is_assignment(it) && !(it in (:type, :io, :action)), arguments)
    # Before the subjects, any other `name` is too, and `:llvm` is short for `type=:llvm`.
    while length(places) > count && arguments[first(places)] isa Union{Symbol,QuoteNode}
        popfirst!(places)
    end
    # The last arguments may be statements such as `y = f(x)`.
    is_statement(argument) = argument isa Expr && (!is_assignment(argument) || argument.args[2] isa Expr)
    last = max(length(arguments) - count, 0)+1:length(arguments)
    length(places) < count && all(is_statement, arguments[last]) && (places = last)
    length(places) == count ||
        throw(ArgumentError("@$f takes $count call or listing$(count == 1 ? "" : "s"), not $(length(places))"))
    subjects = [subject(caller, source, arguments[at]) for at in places]
    options = [option(arguments[at]) for at in setdiff(eachindex(arguments), places)]
    return :($f($(subjects...); $(options...)))
end
