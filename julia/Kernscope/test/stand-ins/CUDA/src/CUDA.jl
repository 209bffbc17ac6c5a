"The two functions of CUDA.jl that `type=:ptx` uses. The listing tells what they were given."
module CUDA

cudaconvert(argument) = argument isa Array ? pointer(argument) : argument

function code_ptx(io, f, types; kernel=false, dump_module=false, maxregs=0)
    name = join([f, nameof.(types.parameters)..., kernel, dump_module, maxregs], '_')
    print(io, ".version 8.0\n.target sm_80\n.visible .entry $(filter(!=('!'), name))() { ret; }")
end

end
