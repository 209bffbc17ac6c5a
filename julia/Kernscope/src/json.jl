# Reads the JSON that the command writes. The standard library has no reader.

"An object's members, in order."
struct Members
    list::Vector{Pair{Symbol,Any}}
end

function Base.get(object::Members, key::Symbol, default)
    at = findfirst(member -> member.first === key, object.list)
    return at === nothing ? default : object.list[at].second
end

Base.getindex(object::Members, key::Symbol) = get(object, key, missing)

const JSON_TOKEN = r"\"(?:[^\"\\]++|\\.)*+\"|[\[\]{}]|[^\s,:\[\]{}\"]+"

"`null` becomes `missing`."
function read_json(text::AbstractString)
    tokens = Iterators.Stateful(eachmatch(JSON_TOKEN, text))
    return json_value(() -> popfirst!(tokens).match)
end

function json_value(next, token=next())
    if token == "["
        list = Any[]
        while (token = next()) != "]"
            push!(list, json_value(next, token))
        end
        return list
    elseif token == "{"
        object = Members([])
        while (token = next()) != "}"
            push!(object.list, Symbol(json_text(token)) => json_value(next))
        end
        return object
    end
    startswith(token, '"') && return json_text(token)
    token == "null" && return missing
    token in ("true", "false") && return token == "true"
    return @something tryparse(Int64, token) parse(Float64, token)
end

# The command escapes only what it must, and Julia's strings have the same escapes for that.
json_text(token) = unescape_string(chop(token; head=1, tail=1))
