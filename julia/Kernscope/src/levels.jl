# Prints one method at one level, from its source down to machine code.

"`type` is a key of `LEVEL_OPTIONS`, a `DevicePrinter`, or a function `(io, f, types; options...)` that prints code."
struct Level
    type::Any
    options::Dict{Symbol,Any}
end

"The options of Julia's own `code_…` functions that each level takes."
const LEVEL_OPTIONS = (ast=(), lowered=(), typed=(:optimize,), llvm=(:optimize, :raw, :dump_module),
                       native=(:syntax, :raw, :dump_module, :binary))
const COMPILER_OPTIONS = union(LEVEL_OPTIONS...)

function Level(type; options...)
    type === :surface && (type = :ast)
    if type isa Symbol
        haskey(LEVEL_OPTIONS, type) || throw(ArgumentError(
            "type must be :ast, :lowered, :typed, :llvm, :native, $(join(map(repr, keys(DEVICE_LEVELS)), ", ")) or a function, not :$type"))
        for name in setdiff(keys(options), LEVEL_OPTIONS[type])
            levels = [repr(level) for (level, names) in pairs(LEVEL_OPTIONS) if name in names]
            throw(ArgumentError("`$name` is for type=$(join(levels, " and ")), not :$type"))
        end
        get(options, :syntax, :att) in (:att, :intel) || throw(ArgumentError("syntax must be :att or :intel"))
    end
    return Level(type, Dict{Symbol,Any}(options))
end

"Whether code at this level still has each call that its source has."
is_as_written(level::Level) = level.type in (:ast, :lowered) || level.type === :typed && !get(level.options, :optimize, true)

listing(text::AbstractString, ::Level) = text
listing(quoted::Quoted, ::Level) = source_listing("expression", quoted.expression)
listing(call::Call, type::Symbol) = listing(call, Level(type))

function listing(call::Call, level::Level)
    level.type isa DevicePrinter && return sprint(io -> Base.invokelatest(print_device_code, io, level.type, call; level.options...))
    level.type isa Symbol && check_has_method(call)
    print_code = level.type isa Symbol ? getfield(@__MODULE__, Symbol(:print_, level.type)) : level.type
    (; f, types) = level.type isa Symbol ? call : something(call.on_device, call)
    return sprint(io -> Base.invokelatest(print_code, io, f, types; level.options...))
end

function check_has_method((; f, types)::Call)
    f isa Core.Builtin && throw(ArgumentError("`$f` is built in, and has no code"))
    Base._methods_by_ftype(Base.signature_type(f, types), -1, Base.get_world_counter()) == [] || return
    f === Core.kwcall && throw(ArgumentError("no method of `$(function_name(types.parameters[2]))` takes keywords and ($(join(types.parameters[3:end], ", ")))"))
    throw(ArgumentError("no single method of `$f` takes ($(join(types.parameters, ", ")))"))
end

name_of(f) = string(f)

function print_ast(io, f, types)
    method = Base._which(Base.signature_type(f, types)).method
    definition = definition_of(method)
    definition === nothing && throw(ArgumentError(
        "the source of `$(method.name)` was not found at $(method.file):$(method.line); type=:lowered needs none"))
    print(io, source_listing(method.name, definition))
end

function print_lowered(io, f, types)
    println(io, "# Lowered code")
    for code in code_lowered(f, types; debuginfo=:source)
        println(io, "# Function Signature: ", name_of(f), "()")
        show(io, code; debuginfo=:source)
        println(io)
    end
end

function print_typed(io, f, types; options...)
    for (code, result) in code_typed(f, types; debuginfo=:source, options...)
        println(io, "# Function Signature: ", name_of(f), "()")
        show(io, code; debuginfo=:source)
        println(io, " => ", result)
    end
end

function print_llvm(io, f, types; options...)
    # The whole module holds the constants, but also a wrapper for dynamic calls.
    text = sprint(io -> InteractiveUtils.code_llvm(io, f, types; debuginfo=:source, dump_module=true, options...))
    # LLVM takes an alignment from an object's address, where any above 16 is chance.
    text = replace(text, r"inttoptr \(i64 \d{10,} to [^\n]*, align \K\d+" => it -> min(parse(Int, it), 16))
    print(io, replace(text, r"^define [^\n]*@\"?jfptr_.*?^}$"ms => ""))
end

print_native(io, f, types; options...) = InteractiveUtils.code_native(io, f, types; debuginfo=:source, options...)
