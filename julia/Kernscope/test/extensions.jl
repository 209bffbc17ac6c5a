@test_throws "needs `using CUDA`" @code_for type=:ptx minus(1, 2)

push!(LOAD_PATH, joinpath(@__DIR__, "stand-ins"))
import CUDA, KernelAbstractions, Tables
pop!(LOAD_PATH)

@testset "a profile is a table" begin
    profile = Kernscope.@profile io=devnull steps(2)
    @test Tables.istable(typeof(profile)) && Tables.columnaccess(typeof(profile))
    @test Tables.columns(profile).name == [ODD_NAME]
    @test Tables.columns(Kernscope.@profile io=devnull @region "alone" nothing).name == ["@profile", "alone"]
end

@testset "a launch stands for its kernel" begin
    (; Kernel, CPU, GPU), a = KernelAbstractions, ones(4)
    copy, square = Kernel(CPU(), cpu_copy!), Kernel(CPU(), cpu_square!)
    @test @code_diff io=devnull type=:typed copy(a; ndrange=4) cpu_copy!(1, a)
    @test occursin(r"changed .*cpu_copy! → cpu_square!", printed(io -> @code_diff io type=:typed copy(a; ndrange=4) square(a; ndrange=4)))
    print_types(io, f, types) = (@test (f, types) == (cpu_copy!, Tuple{Int32,Ptr{Float64}}); print(io, "define void @f() {\nret void\n}"))
    @code_for io=devnull type=print_types Kernel(GPU(), cpu_copy!)(a; ndrange=4)
end

@testset "a GPU's level by its name" begin
    (; Kernel, GPU), a, io = KernelAbstractions, ones(4), String
    @test occursin("cpu_copy_Int64_Ptr_true_true_0", @code_for :ptx io cpu_copy!(1, a))
    @test occursin("cpu_copy_Int32_Ptr_true_true_32", @code_for :ptx io keywords=(maxregs=32,) Kernel(GPU(), cpu_copy!)(a; ndrange=4))
    @test_throws "a kernel's call" @code_for :ptx a .= 1
end
