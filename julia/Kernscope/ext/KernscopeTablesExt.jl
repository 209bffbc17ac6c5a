"Makes a profile or a comparison a table by itself, as in `DataFrame(profile)`."
module KernscopeTablesExt

using Kernscope: Result, table
import Tables

Tables.istable(::Type{<:Result}) = true
Tables.columnaccess(::Type{<:Result}) = true
Tables.columns(result::Result) = table(result)

end
