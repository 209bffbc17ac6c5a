@testset "@region and @profile" begin
    @test (@region "unrecorded" assigned = 1 + 1) == assigned == 2
    io = IOBuffer()
    profile = Kernscope.@profile io=io view=:tree begin
        for _ in 1:3
            @region "inner" sleep(0.001)
        end
        @test_throws ErrorException @region "throws" error("no")
        7
    end
    tables = String(take!(io))
    @test profile.value == 7
    @test occursin(r" 3 +region +. inner +recording\.jl:6 ", tables)
    @test occursin("throws", tables) && !occursin("warning", tables)

    @region "between" nothing
    Kernscope.@profile io=io view=:tree @region "second" nothing
    tables = String(take!(io))
    @test occursin("second", tables) && !occursin(r"inner|between", tables)
end

"A launch, as a runtime's hook would record it."
@noinline function launch(name)
    recorder = Kernscope.RECORDER[]
    token = ccall(recorder.open, UInt64, (Ptr{Cvoid}, UInt32, Ptr{UInt8}, Csize_t), C_NULL, 1, name, sizeof(name))
    ccall(recorder.close, Cvoid, (UInt64,), token)
end

const ODD_NAME = "=\"Δt\"\\\n<\1>"
steps(count) = foreach(_ -> (@region "step" launch(ODD_NAME)), 1:count)

@testset "a profile is a value" begin
    before, after = (Kernscope.@profile io=devnull steps(2)), Kernscope.@profile io=devnull view=:tree steps(5)
    @test before.kernels.name == [ODD_NAME] && before.kernels.calls == [2] && before.kernels.function == ["launch"]
    @test isequal(after.tree.parent_id, [missing, 0, 1]) && after.tree.calls == [1, 5, 5]
    @test isempty(after.copies.line) && [:api_calls, :allocations] ⊆ propertynames(after)
    @test Kernscope.table(after, :tree; exclude="step").name == ["@profile", ODD_NAME]
    @test Kernscope.table(after, :tree; exclude=["step", "other"]).name == ["@profile", ODD_NAME]
    @test isempty(after.ranks.working_ns) && isempty(after.copies.bytes) && after.warnings isa Vector{String}
    @test Kernscope.flags(["report"], (within=:time_step, rank=nothing)) == ["--within=time_step"]
    @test occursin("└ step", repr(MIME"text/plain"(), after))
    @test occursin(r"^<iframe [^<]*srcdoc=\"&lt;!doctype html>[^<\"]*\"></iframe>$"i, repr(MIME"text/html"(), after))

    mktempdir() do folder
        path = Kernscope.save(joinpath(folder, "before.ksp"), before)
        @test isequal(Kernscope.load(path).kernels, before.kernels)
        comparison = Kernscope.compare(path, [after])
        @test (comparison.kernels.before_calls, comparison.kernels.after_calls) == ([2], [5])
        @test comparison.tree.name[1:2] == ["@profile", "step"] && comparison.tree.before_calls[1:2] == [1, 2]
        @test occursin("Verdict", repr(MIME"text/plain"(), comparison))
        write(path, "notes")
        @test_throws "will not be replaced" Kernscope.save(path, before)
        @test_throws Kernscope.CommandError Kernscope.load(path)
    end
    @test_throws "no table `kernel`" before.kernel
    @test_throws "no option `veiw`" Kernscope.@profile veiw=:tree error("ran")
end

@noinline function count_roots(count)
    total = 0.0
    for i in 1:count total += sqrt(i) end
    return total
end

@testset "a profile has samples without `run`" begin
    count_roots(1)
    profile = Kernscope.@profile io=devnull count_roots(100_000_000)
    lines = profile.lines
    slowest = argmax(lines.cpu_ns)
    @test (lines.function[slowest], lines.line[slowest]) == ("count_roots", only(methods(count_roots)).line + 2)
    @test "count_roots" in profile.callers.name
end

const TOTAL_OF_ROOTS = Ref(0.0)

@testset "a profile has the samples of all threads" begin
    roots_on(thread) = Threads.@threads :static for at in 1:Threads.nthreads()
        at == thread && (TOTAL_OF_ROOTS[] = count_roots(100_000_000))
    end
    roots_on(0)
    lines = (Kernscope.@profile io=devnull roots_on(Threads.nthreads())).lines
    @test lines.function[argmax(lines.cpu_ns)] == "count_roots"
end
