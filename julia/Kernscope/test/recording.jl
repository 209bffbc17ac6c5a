@testset "@region and @profile" begin
    @test (@region "unrecorded" assigned = 1 + 1) == assigned == 2
    io = IOBuffer()
    value = Kernscope.@profile io=io view=:tree begin
        for _ in 1:3
            @region "inner" sleep(0.001)
        end
        @test_throws ErrorException @region "throws" error("no")
        7
    end
    tables = String(take!(io))
    @test value == 7
    @test occursin(r" 3 +region +. inner +recording\.jl:6 ", tables)
    @test occursin("throws", tables) && !occursin("warning", tables)

    @region "between" nothing
    Kernscope.@profile io=io view=:tree @region "second" nothing
    tables = String(take!(io))
    @test occursin("second", tables) && !occursin(r"inner|between", tables)
end
