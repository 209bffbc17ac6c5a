increment(x) = x + 1
@inline function incremented(x)
    # Comments and layout are no part of the code.
    x  +  1
end
function successor(x)
    x + 1
end
module Halves
    inner(x) = x / 2
    outer(a) = sum(inner, a) + inner(1)
end
module Twins
    inner(x) = x / 2
    outer(a) = sum(inner, a) + inner(1)
end
module Thirds
    inner(x) = x / 3
    outer(a) = sum(inner, a) + inner(1)
end
for name in (:made, :remade)
    variable = gensym(:y)
    @eval $name(x) = ($variable = x + 1; 2 * $variable)
end
via_one_twice(x) = 3 * add_one(x)
via_two_once(x) = 4 * add_two(x)

@testset "options of the compiler" begin
    io = String
    @test !occursin("add_float", @code_for io type=:typed optimize=false increment(1.0))
    @test occursin("@", @code_for io type=:typed debuginfo=:source increment(1.0))
    @test !occursin("@", @code_for io type=:typed debuginfo=:none increment(1.0))
    @test occursin("@", @code_for io type=:typed dbinfo=true increment(1.0))
    @test occursin("julia_increment_", @code_for io cleanup=false increment(1))
    @test occursin("\e[", @code_for io color=true increment(1))
    @test occursin("%rdi", @code_for io syntax=:att increment(1))
    @test !occursin("%rdi", @code_for io extra=(syntax=:intel,) increment(1))
    @test !@code_diff io=devnull type=:llvm optimize_1=false increment(1.0) increment(1.0)
    print_keywords(io, f, types; kernel) = print(io, "define void @is_$kernel() {\nret void\n}")
    @test occursin("is_true", @code_for io type=print_keywords keywords=(kernel=true,) increment(1))

    @test_throws "no option `optimise`" @code_for optimise=false increment(1)
    @test_throws "no option `brief`" @code_for brief=false increment(1)
    @test_throws "`optimize` is for type=:typed and :llvm" @code_for optimize=false increment(1)
    @test_throws "cannot change a listing" @code_for type=:llvm optimize=false "text"
end

@testset "the source and lowered forms" begin
    @test occursin("function increment(x)\n  x + 1\nend", @code_for io=String type=:ast increment(1))
    @test occursin("@inline function incremented(x)\n", @code_for io=String type=:surface incremented(1))
    @test @code_diff io=devnull :(a + 1) :(a  +  1)
    @test !@code_diff io=devnull :(a + 1) :(a + 2)
    @test @code_diff io=devnull type=:lowered made(1) remade(1)
    @test_throws "type=:lowered needs none" @code_for type=:ast smooth(rand(8), 2)
    for level in ((type=:ast,), (type=:lowered,), (type=:typed, optimize=false))
        @test @code_diff io=devnull extra=level increment(1) successor(1)
        # At these levels a callee counts although it will be inlined.
        @test occursin(r"^changed .* inner$"m, printed(io -> @code_diff io extra=level Halves.outer([1]) Thirds.outer([1])))
        @test @code_diff io=devnull extra=level Halves.outer([1]) Twins.outer([1])
    end
end

@testset "callees and each side's own text at the $type level" for type in LEVELS
    @test occursin(r"^\S+ add_one  \["m, @code_for io=String type via_one(1))
    @test !occursin(r"^\S+ add_one  \["m, @code_for io=String type callees=false via_one(1))
    text = printed(io -> @code_diff io type via_one_twice(1) via_two_once(1))
    @test occursin(r"^-.*add_one"m, text) && occursin(r"^\+.*add_two"m, text)
    @test !occursin(r"^-.*Float64"m, printed(io -> @code_diff io type increment(1) increment(1.0)))
end
