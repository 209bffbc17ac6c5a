using Kernscope
using Test

@testset "Kernscope" begin
    include("code.jl")
    include("statements.jl")
    include("levels.jl")
    include("naming.jl")
    include("recording.jl")
    include("tasks.jl")
    include("extensions.jl")
end
