"""
The Julia side of kernscope. It needs the `kernscope` command on `PATH`, or its path in the
environment variable `KERNSCOPE`.
"""
module Kernscope

using InteractiveUtils: InteractiveUtils

export @code_for, @code_diff, @region, kernel_name

include("command.jl")
include("json.jl")
include("subjects.jl")
include("source.jl")
include("devices.jl")
include("levels.jl")
include("code.jl")
include("calls.jl")
include("graph.jl")
include("objects.jl")
include("naming.jl")
include("recorder.jl")
include("regions.jl")
include("work.jl")
include("tables.jl")
include("profiles.jl")
include("recording.jl")
include("precompile.jl")

function __init__()
    NAMES_KERNELS[] = read_switch(get(ENV, "KERNSCOPE_NAME_KERNELS", ""))
    find_recorder()
end

end
