# Profiles and comparisons as values. Each is a file or two, which the command reads when asked.

"""
What [`@profile`](@ref) or [`load`](@ref) gives. It shows as a report, and in a notebook as a page.

`profile.kernels`, `profile.tree`, `profile.api_calls` and so on are its [tables](@ref table), and
`profile.value` is the value of the expression. `profile.warnings` says what is missing or in doubt. For Tables.jl, the profile itself is the table of its
kernels, or of its tree if it has none.
"""
struct Profile
    path::String
    value::Any
    options::Dict{Symbol,Any}
end

"What [`compare`](@ref) gives. It shows itself and has tables as a [`Profile`](@ref) does."
struct Comparison
    before::Vector{String}
    after::Vector{String}
    options::Dict{Symbol,Any}
end

const Result = Union{Profile,Comparison}

"The options that choose how a result is written, and not what is in it."
const LAYOUT_OPTIONS = (:view, :json, :html, :markdown)

inputs(profile::Profile) = ["report", profile.path]
inputs(comparison::Comparison) = ["compare"; "--before"; comparison.before; "--after"; comparison.after]

function arguments_for(result::Result; options...)
    kept = filter(option -> !(option.first in LAYOUT_OPTIONS), result.options)
    return [inputs(result); flags(inputs(result)[1:1], merge(kept, options))]
end

document_of(result::Result; options...) = read_json(output_of(arguments_for(result; options..., json=true)))

"""
    Kernscope.table(profile_or_comparison, name; options...)

One of the lists in the command's JSON, such as `:kernels`, `:tree` or `:trace`, as a named tuple of
columns. Times are nanoseconds, and what is not known is `missing`. The options are the command's,
such as `exclude="halo*"`.
"""
function table(result::Result, name::Symbol; options...)
    check_options(inputs(result)[1:1], keys(options))
    view = name === :trace ? (view=:trace,) : ()
    return table_in(document_of(result; options..., view...), name, () -> column_names(result, name))
end

"The columns of a table that has no rows to tell them."
column_names(::Comparison, _) = USUAL_COLUMNS
function column_names(profile::Profile, name)
    table = try
        output_of(["export", profile.path, "--format=csv", "--view=$(replace(string(name), '_' => '-'))", "--output=-"])
    catch error
        error isa CommandError ? (return USUAL_COLUMNS) : rethrow()
    end
    return Symbol.(split(lstrip(readline(IOBuffer(table)), '\ufeff'), ','))
end

function table(result::Result)
    document = document_of(result)
    return table_in(document, isempty(document[:kernels]) ? :tree : :kernels)
end

function Base.getproperty(result::Result, name::Symbol)
    hasfield(typeof(result), name) && return getfield(result, name)
    return name === :warnings ? Vector{String}(document_of(result)[:warnings]) : table(result, name)
end

Base.propertynames(result::Result) = (fieldnames(typeof(result))..., :warnings, map(first, lists_in(document_of(result)))...)

Base.show(io::IO, profile::Profile) = print(io, "Kernscope.Profile(", repr(profile.path), ")")
Base.show(io::IO, comparison::Comparison) = print(io, "Kernscope.Comparison(", comparison.before, ", ", comparison.after, ")")

function Base.show(io::IO, ::MIME"text/plain", result::Result)
    text = sprint(io -> run_command(io, [inputs(result); flags(inputs(result)[1:1], result.options)]); context=io)
    print(io, chomp(text))
end

function Base.show(io::IO, ::MIME"text/html", result::Result)
    page = mktempdir() do folder
        output_of(arguments_for(result; html=joinpath(folder, "page.html")))
        read(joinpath(folder, "page.html"), String)
    end
    # The frame keeps the page's styles and keys apart from the notebook's.
    quoted = replace(page, '&' => "&amp;", '"' => "&quot;", '<' => "&lt;")
    print(io, "<iframe title=\"kernscope\" sandbox=\"allow-scripts\" style=\"width:100%;height:36em;border:0\" srcdoc=\"$quoted\"></iframe>")
end

"""
    Kernscope.load(path; options...)

Opens anything that `kernscope report` reads, as a [`Profile`](@ref). The options are `report`'s.
"""
function load(path::AbstractString; options...)
    check_options(["report"], keys(options))
    profile = Profile(abspath(path), nothing, Dict{Symbol,Any}(options))
    output_of(arguments_for(profile))
    return profile
end

"""
    Kernscope.save(path, profile)

Writes a `.ksp` file that every command reads. A profile that is there already is kept beside it, and
any other file is left alone.
"""
function save(path::AbstractString, profile::Profile)
    output_of(["export", profile.path, "--format=ksp", "--output=$path"])
    return path
end

paths_of(profile::Profile) = [profile.path]
paths_of(path::AbstractString) = [abspath(path)]
paths_of(runs::Union{AbstractVector,Tuple}) = String[path for run in runs for path in paths_of(run)]

"""
    Kernscope.compare(before, after; options...)

What got slower or faster, as a [`Comparison`](@ref). A side is a profile or a path, or a vector of
them. It takes several runs of each side to tell a change from noise. The options are those of
`kernscope compare`.
"""
function compare(before, after; options...)
    check_options(["compare"], keys(options))
    comparison = Comparison(paths_of(before), paths_of(after), Dict{Symbol,Any}(options))
    output_of(arguments_for(comparison))
    return comparison
end
