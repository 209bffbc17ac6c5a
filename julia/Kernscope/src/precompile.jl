# Compiling all this would take seconds at each first use, so it is run once with the package. The
# command may not be installed yet, so its absence ends each example.
#
# Regions are left out: the recorder cannot unwind through the code of a package image.

@noinline example_callee(x) = x + 1
example_before(x) = 2 * example_callee(x)
example_after(x) = 3 * example_callee(x)

function run_examples()
    before, after = Call(example_before, Tuple{Int}), Call(example_after, Tuple{Float64})
    profile = Profile("example.ksp", nothing, Dict{Symbol,Any}())
    examples = Any[() -> profile.kernels, () -> repr(MIME"text/plain"(), profile)]
    for type in (:typed, :llvm, :native)
        push!(examples, () -> code_for(before; type), () -> code_diff(before, after; type))
    end
    for example in examples
        try
            withenv(example, "KERNSCOPE" => "/nonexistent")
        catch error
            error isa CommandError || rethrow()
        end
    end
    table_in(read_json("""{"tree":[{"name":"a","line":1,"file":null,"children":[]}]}"""), :tree)
end

ccall(:jl_generating_output, Cint, ()) == 1 && run_examples()
