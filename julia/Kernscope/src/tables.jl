# The lists in the command's JSON, as named tuples of columns. Tables.jl takes those as they are.

"The columns of a table that has no rows to tell them."
const USUAL_COLUMNS = (name=String[], file=String[], line=Int64[], var"function"=String[], calls=Int64[], total_ns=Int64[])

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
    isempty(rows) && return map(copy, USUAL_COLUMNS)
    first(rows)[:children] isa Vector && return columns(flattened!([], rows))
    names = unique(member.first for row in rows for member in row.list)
    return (; (name => [plain(row[name]) for row in rows] for name in names)...)
end

"The keys of a document that hold tables."
function table_names(document::Members)
    is_table(value) = value isa Vector && all(row -> row isa Members, value)
    return [key for (key, value) in document.list if is_table(value) && !(key in (:warnings, :command))]
end

function table_in(document::Members, name::Symbol)
    name in table_names(document) && return columns(document[name])
    throw(ArgumentError("there is no table `$name`; there are $(join(table_names(document), ", "))"))
end
