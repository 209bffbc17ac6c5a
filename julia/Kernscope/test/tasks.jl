"Each node's path in the tree, with its calls."
function paths(profile)
    tree = Kernscope.table(profile, :tree; exclude_kind=:subkernel)
    path(row) = ismissing(tree.parent_id[row]) ? "" : "$(path(tree.parent_id[row] + 1))/$(tree.name[row])"
    return Dict(path(row) => tree.calls[row] for row in eachindex(tree.name)[2:end])
end

has_warnings(profile) = !isempty(Kernscope.document_of(profile)[:warnings])

@testset "tasks that take turns keep their own regions and launches" begin
    profile = Kernscope.@profile io=devnull @region "outer" @sync for name in ("a", "b")
        @async @region name for _ in 1:3
            launch("in $name")
            @region "wait" sleep(0.01)
        end
    end
    @test paths(profile) == Dict("/outer" => 1, "/outer/a" => 1, "/outer/a/in a" => 3, "/outer/a/wait" => 3,
                                 "/outer/b" => 1, "/outer/b/in b" => 3, "/outer/b/wait" => 3)
    tree = profile.tree
    tasks = findall(in(("a", "b")), tree.name)
    @test findall(tree.other_threads) == tasks && !has_warnings(profile)
    # The two overlap, and the time that they cover is not the outer region's own.
    covered = tree.total_ns[2] - tree.self_ns[2]
    @test maximum(tree.total_ns[tasks]) - 1000 <= covered < sum(tree.total_ns[tasks])
end

@testset "a task is in the region where it was made" begin
    helper() = wait(Threads.@spawn @region "helper" yield())
    profile = Kernscope.@profile io=devnull begin
        @sync for name in ("a", "b")
            Threads.@spawn @region name helper()
        end
        earlier = @async @region "earlier" yield()
        @region "later" wait(earlier)
        @region "lead" wait(@async launch("adopted"))
    end
    @test keys(paths(profile)) == Set(["/a", "/a/helper", "/b", "/b/helper", "/earlier", "/later", "/lead", "/lead/adopted"])
end

@testset "a region follows its task to another thread" begin
    has_moved = Threads.Atomic{Bool}(false)
    wander() = @region "wander" begin
        home = Threads.threadid()
        # Julia chooses the thread, so it gets many chances to choose another.
        for _ in 1:5000
            has_moved[] && break
            sleep(0.001)
            Threads.threadid() == home || (has_moved[] = true)
        end
        launch("arrived")
    end
    profile = Kernscope.@profile io=devnull foreach(wait, [Threads.@spawn wander() for _ in 1:8])
    @test has_moved[] || Threads.nthreads() == 1
    @test paths(profile) == Dict("/wander" => 8, "/wander/arrived" => 8) && !has_warnings(profile)
end

@testset "a runtime's ranges nest with regions either way" begin
    recorder = Kernscope.RECORDER[]
    push(name) = ccall(recorder.open, UInt64, (Ptr{Cvoid}, UInt32, Ptr{UInt8}, Csize_t), C_NULL, 3, name, sizeof(name))
    profile = Kernscope.@profile io=devnull @region "a" begin
        push("range")
        launch("first")
        @region "b" launch("second")
        ccall(recorder.pop, Cvoid, ())
    end
    @test keys(paths(profile)) == Set(["/a", "/a/range", "/a/range/first", "/a/range/b", "/a/range/b/second"])
    @test !any(profile.tree.other_threads)
end
