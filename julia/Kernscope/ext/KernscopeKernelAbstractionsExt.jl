"""
Leads from the launch of a kernel straight to its function. The launch itself loses the types of the
indices on its way there, so following its calls would not give the code that runs.
"""
module KernscopeKernelAbstractionsExt

import Kernscope
import KernelAbstractions as KA
using Kernscope: Call

function Kernscope.call_of(kernel::KA.Kernel, arguments...; ndrange=nothing, workgroupsize=nothing)
    range, _, space, is_checked = KA.launch_config(kernel, ndrange, workgroupsize)
    if applicable(KA.mkcontext, kernel, range, space)
        # Only the device's compiler can take this function. Julia's own is given the launch.
        on_device = Base.typesof(KA.mkcontext(kernel, range, space), (KA.argconvert(kernel, it) for it in arguments)...)
        launch = Kernscope.plain_call(kernel, arguments, (; ndrange, workgroupsize))
        return Call(launch.f, launch.types, Call(kernel.f, on_device))
    end
    context = KA.mkcontext(kernel, first(KA.blocks(space)), range, space, is_checked)
    return Call(kernel.f, Base.typesof(context, arguments...))
end

end
