mutable struct Simulation
    field::Vector{Float64}
end
global_field = zeros(3)

@testset "no statement is run" begin
    a, b, model, type = zeros(3), ones(3), Simulation(zeros(3)), :typed
    @test occursin("add_float", @code_for io=String type a .= a .+ 1)
    @test occursin("mul_float", @code_for :typed io=String @. a = a * b)
    @test occursin("sub_float", @code_for io=String type model.field[2:end] .-= 1)
    @test occursin("div_float", @code_for io=String type global_field ./= 2)
    @test occursin("add_float", @code_for io=String type a .+ b)
    @test occursin("abs_float", @code_for io=String type abs.(a))
    @test occursin("add_float", @code_for io=String type a[1] += 1)
    @test occursin("add_float", @code_for io=String type a[end] = a[1] + 1)
    loop = @code_for io=String type Threads.@threads for i in eachindex(a)
        a[i] = 2 * b[i]
    end
    @test occursin("mul_float", loop)
    @test a == model.field == global_field == zeros(3)
    @test @code_diff io=devnull (a .= a .+ 1) (b .= b .+ 1)
    @test !@code_diff io=devnull type (a .= a .+ 1) (a .= a .+ 2)
end

@testset "the forms of one call" begin
    a, model, type, io = zeros(3), Simulation(zeros(3)), :lowered, String
    for (name, text) in ("setindex!" => (@code_for io type a[1] = 1), "getindex" => (@code_for io type a[1]),
                         "setproperty!" => (@code_for io type model.field = a), "getproperty" => (@code_for io type model.field),
                         "vect" => (@code_for io type [1, 2]), "hvcat" => (@code_for io type [1 2; 3 4]),
                         "adjoint" => (@code_for io type a'), "fill!" => (@code_for io type y = fill!(a, 1)),
                         "foreach" => (@code_for io type foreach(a) do x error("ran") end))
        @test occursin("# $name  [Julia lowered IR]", text)
    end
    @test a == zeros(3) && model.field !== a
end
