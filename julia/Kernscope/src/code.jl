# `@code_for` and `@code_diff`: they gather listings, and `kernscope code` does the rest.

"Calls `use` with the paths of files that hold `listings`."
function with_files(use, listings::Pair...)
    mktempdir() do folder
        use([(write(joinpath(folder, name), text); joinpath(folder, name)) for (name, text) in listings])
    end
end

"The options, with those in `extra` and its like in their place."
function unpacked(all::Dict)
    for suffix in ("", "_1", "_2"), (name, value) in pairs(pop!(all, Symbol(:extra, suffix), ()))
        all[Symbol(name, suffix)] = value
    end
    return all
end

"Takes out of `options` the level of each subject. A name that ends in `_1` or `_2` is for one side."
function take_levels!(options, subjects)
    names = [:type; :keywords; COMPILER_OPTIONS]
    shared = Dict{Symbol,Any}(name => pop!(options, name) for name in names if haskey(options, name))
    return map(eachindex(subjects)) do side
        own = (name => pop!(options, Symbol(name, '_', side)) for name in names if haskey(options, Symbol(name, '_', side)))
        chosen = merge(shared, Dict{Symbol,Any}(own))
        type = pop!(chosen, :type, any(it -> it isa Quoted, subjects) ? :ast : :native)
        subjects[side] isa Quoted && !(type in (:ast, :surface)) && throw(ArgumentError("a quoted expression has only type=:ast"))
        isempty(chosen) || any(it -> it isa Call, subjects) ||
            throw(ArgumentError("`$(first(keys(chosen)))` is for a call, and cannot change a listing"))
        type = device_printer(type)
        type isa Symbol && haskey(chosen, :keywords) && throw(ArgumentError("`keywords` is for a GPU's `type`, or one that is a function"))
        keywords = pop!(chosen, :keywords, ())
        Level(type; chosen..., keywords...)
    end
end

"The command's flags for what is left of `options`."
function code_flags(action, options)
    # CodeDiffs.jl's names for two of them.
    haskey(options, :dbinfo) && get!(options, :debuginfo, pop!(options, :dbinfo)::Bool ? :source : :none)
    pop!(options, :cleanup, true)::Bool || (options[:keep] = :all)
    if haskey(options, :debuginfo)
        value = pop!(options, :debuginfo)
        value in (:none, :source, :default) || throw(ArgumentError("debuginfo must be :none, :source or :default"))
        value === :none || get!(options, :debug, :keep)
    end
    check_options(["code", string(action)], keys(options))
    return flags(["code", string(action)], options)
end

"`io`, with colour if the option `color` says so."
colored(io::IO, color) = color === nothing ? io : IOContext(io, :color => color::Bool)

"Runs the command on the terminal."
browse(files, arguments) = (run(`$(executable()) code browse $files $arguments`); nothing)

code_for(subject; options...) = code_for(subject, unpacked(Dict{Symbol,Any}(options)))
code_diff(before, after; options...) = code_diff(before, after, unpacked(Dict{Symbol,Any}(options)))

function code_for(subject, options::Dict)
    action, io, callees = pop!(options, :action, :show), pop!(options, :io, stdout), pop!(options, :callees, true)
    action in (:show, :stats, :list, :browse) || throw(ArgumentError("action must be :show, :stats, :list or :browse"))
    level, color = only(take_levels!(options, (subject,))), pop!(options, :color, nothing)
    arguments = code_flags(action, options)
    text = callees ? listing_with_callees(subject, level; lists_all=action === :browse) : listing(subject, level)
    with_files("listing" => text) do files
        action === :browse && return browse(files, arguments)
        print_code(io) = (run_command(colored(io, color), ["code"; string(action); files; arguments]); nothing)
        io === String ? sprint(print_code) : print_code(io)
    end
end

function code_diff(before, after, options::Dict)
    action, io, callees = pop!(options, :action, :diff), pop!(options, :io, stdout), pop!(options, :callees, true)
    action in (:diff, :browse) || throw(ArgumentError("action must be :diff or :browse"))
    io isa IO || throw(ArgumentError("@code_diff prints to an `io` such as an `IOBuffer`, and returns whether the code is the same"))
    levels, io = Tuple(take_levels!(options, (before, after))), colored(io, pop!(options, :color, nothing))
    arguments = code_flags(action, options)
    old, new = callees ? listings_with_callees((before, after), levels; lists_all=action === :browse) :
               listings_alone((before, after), levels)
    with_files("before" => old, "after" => new) do files
        action === :browse && return browse(files, arguments)
        run_command(io, ["code"; "diff"; files; arguments; "--fail-on=unknown"]) == 0
    end
end

"""
    @code_for [name=value...] statement
    @code_for [name=value...] listing

Print the code of a statement and of its callees, cleaned and highlighted. The statement is not run.

It may be anything that `@code_llvm` takes, and then the arguments of the call are evaluated for their
types. Any other, such as a broadcast or a loop, is compiled as a function of its variables.

A `listing` is a string, a macro or a function with `code_` in its name, or a quoted expression.

- `type`: `:native` (the default), `:llvm`, `:typed`, `:lowered`, `:ast`, a GPU's level such as `:ptx`,
  or a function `(io, f, types)` that prints code. The last two are also given `keywords`, a named tuple.
- `optimize`, `debuginfo`, `syntax`, `raw`, `dump_module` and `binary`: as for Julia's own macros.
- `action`: `:show` (the default), `:stats`, `:list` or `:browse`.
- `callees=false`: only the method itself.
- `color`, `dbinfo` and `cleanup`: `true` or `false`, as in CodeDiffs.jl.
- `io`: where to print, or `String` to get the text.

Any other option goes to `kernscope code`, with `_` for `-`. One that it does not have is an error.

```julia
@code_for type=:llvm debug=:source a .= b .+ 1
@code_for type=:ptx keep=[:loop_comments] kernel!(array)
@code_for action=:stats CUDA.@device_code_sass @cuda kernel!(array)
```
"""
macro code_for(arguments...)
    expand(__module__, __source__, :code_for, 1, collect(Any, arguments))
end

"""
    @code_diff [name=value...] before after

Print how the code of two statements or listings differs, and return whether it is surely the same.
Callees that were not inlined and the bodies of tasks are compared too. With `fail_on`, return
whether those gates pass. An `unknown` verdict always gives `false`.

Subjects and options are those of [`@code_for`](@ref), and `action` is `:diff` or `:browse`. An option
for the compiler is for one side only if it ends in `_1` or `_2`.

```julia
@code_diff type=:typed side_by_side=true f(1.0) f(1.0f0)
@code_diff type=:llvm optimize_1=false f(1.0) f(1.0)
@code_diff (CUDA.@device_code_ptx @cuda old!(a)) (CUDA.@device_code_ptx @cuda new!(a))
```
"""
macro code_diff(arguments...)
    expand(__module__, __source__, :code_diff, 2, collect(Any, arguments))
end
