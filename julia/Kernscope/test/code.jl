using InteractiveUtils

const LEVELS = (:typed, :llvm, :native)

# Each pair of these is the same but for its name, its place and its counters, or differs in one thing.
for (name, weight) in (:smooth => 0.25, :polish => 0.25, :rough => 0.2)
    @eval function $name(x, k)
        k > length(x) && throw(ArgumentError("too far"))
        return $weight * (x[k-1] + x[k+1])
    end
end
minus(a, b) = a - b
reversed(a, b) = b - a
scaled(x; by=2) = by * x
large(x) = x * 139771887191368
larger(x) = x * 139771887191376
plus_ir(a, b) = Base.llvmcall("%sum = add i64 %0, %1\nret i64 %sum", Int64, Tuple{Int64,Int64}, a, b)

printed(print_to) = sprint(print_to; context=:displaysize => (24, 120))

@testset "@code_diff at the $type level" for type in LEVELS
    x, io = rand(8), devnull
    @test @code_diff type=type io=io smooth(x, 2) polish(x, 2)
    @test !@code_diff type=type io=io smooth(x, 2) rough(x, 2)
    @test !@code_diff type=type io=io smooth(x, 2) smooth(Float32.(x), 2)
    @test !@code_diff type=type io=io minus(1.0, 2.0) reversed(1.0, 2.0)
    # These constants lie where the heap does.
    @test !@code_diff type=type io=io large(1) larger(1)
    @test occursin("smooth → polish", printed(io -> @code_diff type=type io=io smooth(x, 2) polish(x, 2)))
end

@testset "another process has the same code" begin
    script = """using Kernscope
        f(x) = x isa String ? throw(ArgumentError("text")) : println(x, :done)
        isempty(ARGS) || sum(abs2, Float32[1])
        foreach(type -> print(Kernscope.listing(Kernscope.Call(f, Tuple{Any}), type), '\\0'), $LEVELS)"""
    julia = `$(Base.julia_cmd()) --project=$(Base.active_project()) -e $script`
    listings(arguments...) = split(read(`$julia $arguments`, String), '\0'; keepempty=false)
    for (type, before, after) in zip(LEVELS, listings(), listings("with more compiled first"))
        @test type === :typed || before != after
        @test @code_diff brief=true before after
    end
end

@testset "@code_for" begin
    llvm = printed(io -> @code_for type=:llvm io=io debug=:source smooth(rand(8), 2))
    @test occursin("@smooth(", llvm) && occursin("return \$weight * (x[k-1]", llvm)
    @test !occursin(r"julia_|jfptr|┌", llvm)
    @test occursin("julia_smooth_", printed(io -> @code_for type=:llvm io=io keep=[:mangling, :loop_comments] smooth(rand(8), 2)))
    @test occursin("\n    %sum = add i64 %0, %1\n", printed(io -> @code_for type=:typed io=io plus_ir(1, 2)))
    @test occursin("mul_int", printed(io -> @code_for type=:typed io=io scaled(1; by=3)))
    @test occursin(r"Instructions +\d", printed(io -> @code_for action=:stats io=io minus(1, 2)))
    @test occursin("\e[", sprint(io -> (@code_for io=io minus(1, 2)); context=:color => true))
end

@testset "listings that others print" begin
    ptx = ".version 8.0\n.target sm_80\n.visible .entry _Z4fillv() { mov.u32 %r1, 7; ret; }"
    print_ptx(io, f, types) = print(io, ptx)
    @test occursin(".entry fill()", printed(io -> @code_for io=io ptx))
    @test occursin(".entry fill()", printed(io -> @code_for io=io type=print_ptx minus(1, 2)))
    @test @code_diff io=devnull (@code_llvm minus(1, 2)) code_llvm(minus, (Int, Int))
    @test @code_diff io=devnull (@code_typed minus(1, 2)) code_typed(minus, (Int, Int))
    @test !@code_diff io=devnull (@code_typed minus(1, 2)) (@code_typed reversed(1, 2))
    @test @code_diff io=devnull (@code_warntype smooth(rand(8), 2)) (@code_warntype smooth(rand(8), 2))
    @test !@code_diff io=devnull (@code_warntype minus(1, 2)) (@code_warntype reversed(1, 2))
    @test !@code_diff io=devnull (@code_native dump_module=false minus(1, 2)) (@code_native dump_module=false reversed(1, 2))
end

@testset "errors" begin
    @test_throws "none of these" @code_for "not code"
    @test_throws "type must be" @code_for type=:ast minus(1, 2)
    @test_throws "takes 2" macroexpand(@__MODULE__, :(@code_diff minus(1, 2)))
    withenv("KERNSCOPE" => "no-such-kernscope") do
        @test_throws "was not found" @code_for minus(1, 2)
    end
end
