# The lists in the command's JSON, as named tuples of columns. Tables.jl takes those as they are.

"The columns of an empty table that `export` does not have."
const USUAL_COLUMNS = [:name, :file, :line, :function, :calls, :total_ns]

plain(value) = value
plain(list::Vector) = map(plain, list)
plain(object::Members) = (; (key => plain(value) for (key, value) in object.list)...)

"The rows of a tree, parents first, linked by `id` and `parent_id`."
function flattened!(all::Vector, rows, parent=missing)
    for row in rows
        id = length(all)
        push!(all, Members([filter(it -> it.first !== :children, row.list); :id => id; :parent_id => parent]))
        flattened!(all, row[:children], id)
    end
    return all
end

function columns(rows::Vector)
    first(rows)[:children] isa Vector && return columns(flattened!([], rows))
    names = unique(member.first for row in rows for member in row.list)
    return (; (name => [plain(row[name]) for row in rows] for name in names)...)
end

"The name and the rows of each table in a document."
function lists_in(document::Members)
    is_table(value) = value isa Vector && all(row -> row isa Members, value)
    lists = Pair{Symbol,Vector}[key => value for (key, value) in document.list if is_table(value) && !(key in (:warnings, :command, :work))]
    # These are null where a report cannot say.
    if any(it -> it.first === :balance, document.list)
        push!(lists, :ranks => document[:balance] === missing ? [] : document[:balance][:ranks])
        document[:breakdown] === missing && push!(lists, :breakdown => [])
    end
    return lists
end

"`names_if_empty()` gives the columns where there are no rows to tell them."
function table_in(document::Members, name::Symbol, names_if_empty=() -> USUAL_COLUMNS)
    lists = lists_in(document)
    at = findfirst(it -> it.first === name, lists)
    at === nothing && throw(ArgumentError("there is no table `$name`; there are $(join(map(first, lists), ", "))"))
    rows = lists[at].second
    return isempty(rows) ? (; (column => [] for column in names_if_empty())...) : columns(rows)
end
