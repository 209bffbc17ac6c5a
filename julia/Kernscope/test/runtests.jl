using Kernscope
using Test

include("code.jl")
include("naming.jl")
include("recording.jl")
