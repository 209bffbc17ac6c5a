"""
The Julia side of kernscope. It needs the `kernscope` command on `PATH`, or its path in the
environment variable `KERNSCOPE`.
"""
module Kernscope

using InteractiveUtils: InteractiveUtils

export @code_for, @code_diff

include("command.jl")
include("code.jl")

end
