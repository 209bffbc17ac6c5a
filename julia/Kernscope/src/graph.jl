# Lists one call or two with all that they can run. Each method's listing opens with a line that tells
# `kernscope code diff` its number, which its counterpart shares, and the numbers of its callees:
#
#     ; Call graph: 1 -> 2 3 ? name
#
# `?` stands for a call whose code is chosen at run time.

const MOST_LISTED = 200
"For browsing, the callees of Julia's own code are listed until there are this many methods."
const MOST_LISTED_OF_JULIAS = 50
const MOST_SEARCHED = 2000

const Counterparts = NTuple{2,Union{Instance,Nothing}}

"Pairs the callees of two methods: those of one name first, and then the rest in order."
function pair_callees(before::Vector{Instance}, after::Vector{Instance})
    # The same code makes its calls in the same order, whatever they are named.
    length(before) == length(after) && return unique(Counterparts[zip(before, after)...])
    pairs, before, after = Counterparts[], unique(before), unique(after)
    take!(list, at) = at === nothing ? nothing : popat!(list, at)
    for is_alike in (==, (a, b) -> a.method.name === b.method.name, (a, b) -> !is_closed(a) && !is_closed(b))
        filter!(before) do old
            new = take!(after, findfirst(it -> is_alike(old, it), after))
            new === nothing || push!(pairs, (old, new))
            new === nothing
        end
    end
    return Counterparts[pairs; [(it, nothing) for it in before]; [(nothing, it) for it in after]]
end

"Whether the callers' own listings say all that there is to say of these callees."
function is_evident((before, after)::Counterparts)
    all(it -> it === nothing || is_closed(it), (before, after)) || return false
    return before === nothing || after === nothing || before.method.name !== after.method.name
end

"A call below `start` whose code is chosen at run time, or nothing."
function first_unseen(start::Instance, calls_of)
    found, known = [start], Set([start])
    for instance in found
        is_closed(instance) && continue
        length(found) > MOST_SEARCHED && return ""
        calls = calls_of(instance)
        calls.unseen === nothing || return calls.unseen
        append!(found, [it for it in calls.callees if !(it in known) && (push!(known, it); true)])
    end
    return nothing
end

remembered(f, cache=Dict{Instance,Calls}()) = instance -> get!(() -> f(instance), cache, instance)

"""
Each pair of methods that differ, from `roots` down, with the line that opens each side's listing.
`lists_all` adds the callees that the sides share, and Julia's own.
"""
function call_graph(roots::Counterparts; as_written::Bool, lists_all::Bool)
    direct_calls = remembered(instance -> calls_of(instance; optimize=!as_written))
    cached_calls = as_written ? remembered(instance -> calls_as_written(instance, direct_calls)) : direct_calls
    pairs, headers = [roots], NTuple{2,String}[]
    for (number, pair) in enumerate(pairs)
        calls = map(it -> it === nothing ? Calls(Instance[], nothing) : cached_calls(it), pair)
        unseen, numbers = Any[calls[1].unseen, calls[2].unseen], Int[]
        is_plumbing = all(it -> it === nothing || is_closed(it), pair)
        for callees in pair_callees(calls[1].callees, calls[2].callees)
            is_wanted = lists_all && !(is_plumbing && length(pairs) >= MOST_LISTED_OF_JULIAS)
            if !is_wanted && callees[1] == callees[2]
                unseen[2] === nothing && (unseen[2] = first_unseen(callees[2], cached_calls))
            elseif !is_wanted && is_evident(callees)
            elseif callees in pairs || length(pairs) < MOST_LISTED && all(is_listable, callees)
                callees in pairs || push!(pairs, callees)
                push!(numbers, findfirst(==(callees), pairs))
            else
                unseen[2] = string(something(callees[2], callees[1]).method.name)
            end
        end
        header(name) = "; Call graph: $number -> $(join(numbers, ' '))$(name === nothing ? "" : " ? $name")\n"
        push!(headers, (header(unseen[1]), header(unseen[2])))
    end
    return pairs, headers
end

is_listable(::Nothing) = true
function is_listable(instance::Instance)
    selected = only_instance(instance.signature)
    return selected !== nothing && selected.method === instance.method && instance.signature isa DataType &&
           Base.isdispatchtuple(Tuple{parameters(instance.signature)[1]}) && typed_code(instance.signature) isa Core.CodeInfo
end

# Julia prints code for a function's value, and there is none of a closure. An instance stands in for it.
Base.signature_type(instance::Instance, @nospecialize(_)) = instance.signature
name_of(instance::Instance) = function_name(parameters(instance.signature)[1])
stand_in(instance::Instance) = Call(instance, Tuple{parameters(instance.signature)[2:end]...})

"Adds the names that the user's functions and closures in the type `before` have in the type `after`."
function add_renames!(renames, @nospecialize(before), @nospecialize(after))
    before isa DataType && after isa DataType || return
    if before <: Function && after <: Function && !is_julias(parentmodule(before)) && !is_julias(parentmodule(after))
        get!(renames, function_name(before), function_name(after))
    end
    foreach((old, new) -> add_renames!(renames, old, new), before.parameters, after.parameters)
end

any_of(renames) = join((replace(name, r"([^\w#])" => s"\\\1") for name in keys(renames)), '|')

"`text` with other names for the functions that it refers to."
function renamed(text, renames, type::Symbol)
    isempty(renames) && return text
    names = any_of(renames)
    places = type === :ast ? "(?<![\\w!]|function )(?:$names)(?=\\.?\\()" :
             type in (:typed, :lowered) ? "(?:[.(]|var\"|invoke |(?<![\\w#!])(?=#))\\K(?:$names)(?![\\w#!])" :
             "\\bj[13]?_\\K(?:$names)(?=_\\d+\\b)|\\+[\\w.]*\\.#?\\K(?:$names)(?=#\\d+(?:\\.jit)?\")"
    return replace(text, Regex(places) => name -> renames[name])
end

"""
`text` with `after` in place of the module `before`, for the functions that have counterparts and for
the names that mean the same in both.
"""
function moved(text, renames, (before, after)::Pair{Module,Module})
    before === after && return text
    home = "(?<![\\w.])\\Q$before.\\E"
    function if_shared(qualified)
        spelled = chopprefix(qualified, "$before.")
        name = Symbol(strip(spelled, (':', '(', ')')))
        is_shared = all(it -> isdefined(it, name) && isconst(it, name), (before, after)) &&
                    getglobal(before, name) === getglobal(after, name)
        return is_shared ? "$after.$spelled" : qualified
    end
    text = replace(text, Regex("$home(?::\\([^\\s)]+\\)|:[^\\s:(),]+|[\\w!]+)") => if_shared)
    isempty(renames) && return text
    return replace(text, Regex("$home(?=(?:var\")?#?(?:$(any_of(renames)))(?![\\w!]))") => "$after.")
end

"Typed code with the variables that macros made, such as `#26#range` and `I#225`, numbered from 1."
function renumbered(text)
    numbers = Dict{String,Int}()
    plain(name) = string('#', get!(numbers, name, length(numbers) + 1), '#', split(name, '#')[3])
    gensym(name) = string(first(rsplit(name, '#'; limit=2)), '#', get!(numbers, name, length(numbers) + 1))
    text = replace(text, r"\"(?:[^\"\\\n]|\\.)*\"(*SKIP)(*FAIL)|(?<![\w#!.])(?:_?##)?[^\W\d][\w!]*#\d+(?![\w#!])" => gensym)
    return replace(text, r"(?<!var\")(?<![\w#!])#\d+#[\w!]+(#\d+)?(?![\w#!])" => plain)
end

"""
Whether one method was compiled to the same typed code for two closures. Its machine code then
differs only in their types' addresses, which Julia 1.10 can hide in any arithmetic.
"""
function differs_in_names_only((before, after)::Counterparts, renames, modules)
    before !== nothing && after !== nothing && before.method === after.method || return false
    old, new = (string(it.signature, typed_code(it.signature)) for it in (before, after))
    return old != new && renumbered(renamed(moved(old, renames, modules), renames, :typed)) == renumbered(new)
end

"The method that a call runs, if the calls in it can be followed at this level."
root_of(_, ::Level) = nothing
root_of(call::Call, level::Level) = level.type isa Symbol ? only_instance(Base.signature_type(call.f, call.types)) : nothing

"""
Whether the source of these methods can be shown. If two methods come from one place, their file was
loaded twice, and now holds only one of them.
"""
function has_source((before, after)::Counterparts, is_root::Bool)
    methods = unique(it.method for it in (before, after) if it !== nothing)
    return allunique((it.file, it.line, it.name) for it in methods) && (is_root || all(it -> definition_of(it) !== nothing, methods))
end

"The listings of two counterparts. `calls` are given for the roots."
function listings_of(pair::Counterparts, levels, calls=nothing)
    is_root = calls !== nothing
    if any(level -> level.type === :ast, levels) && !has_source(pair, is_root)
        levels = map(level -> level.type === :ast ? Level(:lowered) : level, levels)
    end
    is_root || (calls = map(it -> it === nothing ? nothing : stand_in(it), pair))
    return map((call, level) -> call === nothing ? nothing : listing(call, level), calls, levels), levels[1].type
end

joined(headers, texts) = join(header * text * '\n' for (header, text) in zip(headers, texts) if text !== nothing)

"The listing of a call, followed by those of its callees."
function listing_with_callees(subject, level::Level; lists_all)
    root = root_of(subject, level)
    root === nothing && return listing(subject, level)
    pairs, headers = call_graph((nothing, root); as_written=is_as_written(level), lists_all)
    text(number, pair) = listings_of(pair, (level, level), number == 1 ? (nothing, subject) : nothing)[1][2]
    return joined(last.(headers), map(text, eachindex(pairs), pairs))
end

"The names that the first side's functions have on the second side."
function renames_in(pairs)
    renames = Dict{String,String}()
    for (old, new) in pairs
        (old === nothing || new === nothing) && continue
        add_renames!(renames, old.signature, new.signature)
        is_users = !is_julias(old.method.module) && !is_julias(new.method.module)
        is_users && get!(renames, string(old.method.name), string(new.method.name))
    end
    return renames
end

"The numbers of the methods whose own code differs between two listings."
function edited_methods(before, after)
    with_files("before" => before, "after" => after) do files
        kernels = read_json(output_of(["code"; "diff"; files; "--json"]))[:kernels]
        Set(get(kernel, :method, 0) for kernel in kernels if !isempty(kernel[:hunks]))
    end
end

"""
The listings of two calls, each followed by those of the callees that are not one and the same method.

A callee's name is no difference, so the first side is given the second's names. Where a method differs
all the same, its lines will be shown, and it keeps its own.
"""
function listings_with_callees(subjects, levels; lists_all)
    roots = map(root_of, subjects, levels)
    any(isnothing, roots) && return map(listing, subjects, levels)
    pairs, headers = call_graph(roots; as_written=any(is_as_written, levels), lists_all)
    renames, modules = renames_in(pairs), roots[1].method.module => roots[2].method.module
    is_compiled_alike = levels[1].options == levels[2].options && !any(is_as_written, levels)
    function texts_of(number, levels)
        pair = pairs[number]
        (old, new), type = listings_of(pair, levels, number == 1 ? subjects : nothing)
        plain(text) = text !== nothing && type in (:typed, :lowered) ? renumbered(text) : text
        as_new = old === nothing ? nothing :
                 is_compiled_alike && differs_in_names_only(pair, renames, modules) ? new :
                 renamed(moved(old, renames, modules), renames, type)
        return (own=plain(old), alike=plain(as_new), after=plain(new))
    end
    texts = Any[texts_of(number, levels) for number in eachindex(pairs)]
    side(name) = joined(name === :after ? last.(headers) : first.(headers), [it[name] for it in texts])
    # The browser shows every method.
    lists_all && return side(:own), side(:after)
    doubtful = [number for (number, it) in enumerate(texts) if uses_other_objects(pairs[number], (it.alike, it.after), levels)]
    isempty(doubtful) && all(it -> it.own == it.alike, texts) && return side(:own), side(:after)
    edited = edited_methods(side(:alike), side(:after))
    hidden = setdiff(doubtful, edited)
    if !isempty(hidden)
        texts[hidden] = [texts_of(number, naming_levels()) for number in hidden]
        edited = edited_methods(side(:alike), side(:after))
    end
    return joined(first.(headers), [number in edited ? it.own : it.alike for (number, it) in enumerate(texts)]), side(:after)
end
