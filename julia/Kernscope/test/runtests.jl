using Kernscope
using Test

include("code.jl")
