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

for (name, step) in (:plus! => :(a[i] + 1), :again! => :(a[i] + 1), :wave! => :(sin(a[i])))
    @eval $name(a) = Threads.@threads for i in eachindex(a)
        a[i] = $step
    end
end
for (name, factor) in (:Old => 2, :Copied => 2, :Edited => 3)
    @eval module $name
        scale!(a) = Threads.@threads for i in eachindex(a)
            a[i] *= $factor
        end
    end
end
for (name, step) in (:one => 1, :unit => 1, :two => 2)
    @eval @noinline $(Symbol(:add_, name))(x) = x + $step
    @eval $(Symbol(:via_, name))(x) = 3 * $(Symbol(:add_, name))(x)
end
in_order(x) = add_one(x) - add_two(x)
swapped(x) = add_two(x) - add_one(x)
by_sine(x) = 2 * sin(x)
dispatched(list) = add_one(list[1])
above_dispatched(list) = @noinline dispatched(list)

# As KernelAbstractions launches on a CPU: in tasks, with a captured variable whose type is lost.
struct Launcher{F}
    f::F
end
run_part(launcher, count, arguments) = for i in 1:count
    launcher.f(i, arguments...)
end
function (launcher::Launcher)(arguments...; count)
    count > 8 && (count = 8)
    @sync Threads.@spawn run_part(launcher, count, arguments)
end
@noinline cpu_copy!(i, a) = a[i] = a[1]
@noinline cpu_square!(i, a) = a[i] = a[1]^2

@testset "callees at the $type level" for type in LEVELS
    a, io = rand(8), devnull
    @test @code_diff type=type io=io plus!(a) again!(a)
    @test occursin(r"changed .*threadsfor_fun|changed .*#wave!#", printed(io -> @code_diff type=type io=io plus!(a) wave!(a)))
    @test @code_diff type=type io=io Old.scale!(a) Copied.scale!(a)
    @test !@code_diff type=type io=io Old.scale!(a) Edited.scale!(a)
    @test @code_diff type=type io=io via_one(1) via_unit(1)
    @test occursin("calls add_two, which changed", printed(io -> @code_diff type=type io=io via_one(1) via_two(1)))
    @test !@code_diff type=type io=io in_order(1) swapped(1)
    @test @code_diff type=type io=io by_sine(1.0) by_sine(2.0)
    @test !@code_diff type=type io=io above_dispatched(Any[1]) above_dispatched(Any[1.0])
    @test occursin("`add_one`, whose code is chosen at run time", printed(io -> @code_diff type=type io=io dispatched(Any[1]) dispatched(Any[1])))
    old, new = Launcher(cpu_copy!), Launcher(cpu_square!)
    @test occursin(r"changed .*cpu_square!", printed(io -> @code_diff type=type io=io old(a; count=4) new(a; count=4)))
end

const WEIGHTS, OTHER_WEIGHTS = [1.0, 2.0], [1.0, 3.0]
for (name, weights) in (:weight => :WEIGHTS, :other_weight => :OTHER_WEIGHTS)
    @eval @noinline $name(i) = @inbounds $weights[i]
    @eval $(Symbol(:twice_, name))(i) = 2 * $name(i)
end
for name in (:Tabled, :CopyOfTabled)
    @eval module $name
        const WEIGHTS = [1.0, 2.0]
        weight(i) = @inbounds WEIGHTS[i]
    end
end
hello() = "hello"
goodbye() = "goodbye"
box_half!(box) = (box[] = 0.5; nothing)
box_third!(box) = (box[] = 0.3; nothing)

@testset "objects behind addresses at the $type level" for type in (:llvm, :native)
    io, box = devnull, Ref{Any}()
    @test occursin("goodbye", printed(io -> @code_diff type io hello() goodbye()))
    @test !@code_diff type io callees=false hello() goodbye()
    @test !@code_diff type io box_half!(box) box_third!(box)
    @test occursin("calls other_weight, which changed", printed(io -> @code_diff type io twice_weight(1) twice_other_weight(1)))
    @test @code_diff type io Tabled.weight(1) CopyOfTabled.weight(1)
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
        # It dispatches at run time, so all that can be said is that it reads the same.
        @test occursin("reads the same", printed(io -> @code_diff io=io brief=true before after))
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
    # Nothing is inlined yet at this level, so the callees are elsewhere.
    @test occursin("reads the same", printed(io -> @code_diff io=io (@code_warntype smooth(rand(8), 2)) (@code_warntype smooth(rand(8), 2))))
    @test !@code_diff io=devnull (@code_warntype minus(1, 2)) (@code_warntype reversed(1, 2))
    @test !@code_diff io=devnull (@code_native dump_module=false minus(1, 2)) (@code_native dump_module=false reversed(1, 2))
end

@testset "errors" begin
    @test_throws "none of these" @code_for "not code"
    @test_throws "type must be" @code_for type=:machine minus(1, 2)
    @test_throws "no single method of `minus` takes (Int64)" @code_for type=:typed minus(1)
    @test_throws "no method of `minus` takes keywords" @code_for type=:lowered minus(1, 2; by=3)
    @test_throws "takes 2" macroexpand(@__MODULE__, :(@code_diff minus(1, 2)))
    withenv("KERNSCOPE" => "no-such-kernscope") do
        @test_throws "was not found" @code_for minus(1, 2)
    end
end
