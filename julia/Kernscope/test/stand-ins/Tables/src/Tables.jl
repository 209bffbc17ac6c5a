"A stand-in for Tables.jl: the three functions that a source of columns extends."
module Tables

istable(::Type) = false
columnaccess(::Type) = false
function columns end

end
