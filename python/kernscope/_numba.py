"""Has Numba compile each parallel loop as a kernel that knows its line.

Numba's machine code has no lines, and two of its three threading layers have no hooks. So the
compiled function itself looks for the recorder, by name, and calls it around the loop. Such code
needs nothing of ours, and can be loaded from Numba's cache where kernscope is not installed.
"""

from __future__ import annotations

import importlib
from typing import Any

from . import _regions

_GETTER = "kernscope_get_interface"
#: As in `interface.rs`: the sort of scope, and the places of two functions in the table.
_KERNEL, _BEGIN, _END = 1, 1, 2


def mark_loops() -> None:
    lowering: Any = importlib.import_module("numba.parfors.parfor_lowering")
    lower, call = lowering._lower_parfor_parallel, lowering.call_parallel_gufunc
    # Numba compiles under one lock, but may compile a loop's callees in the middle of it.
    loops: list[Any] = []

    def lower_loop(lowerer: Any, loop: Any) -> Any:
        loops.append(loop)
        try:
            return lower(lowerer, loop)
        finally:
            loops.pop()

    def call_loop(lowerer: Any, *arguments: Any, **keywords: Any) -> Any:
        end = (
            _emit_begin(lowerer, *_describe(lowerer, loops[-1]))
            if loops
            else lambda: None
        )
        result = call(lowerer, *arguments, **keywords)
        end()
        return result

    lowering._lower_parfor_parallel, lowering.call_parallel_gufunc = (
        lower_loop,
        call_loop,
    )
    _place_stencils()
    _pass_over_unmarked_code()


def _place_stencils() -> None:
    """Numba puts a stencil's loop where its input was defined, and not at its call."""
    stencils = importlib.import_module("numba.stencils.stencilparfor").StencilPass
    assignment = importlib.import_module("numba.core.ir").Assign
    make = stencils._mk_stencil_parfor

    def is_a(operation: str, node: Any) -> bool:
        return getattr(node, "op", None) == operation

    def make_at_call(
        self: Any, label: Any, inputs: Any, *arguments: Any, **keywords: Any
    ) -> Any:
        # The statement that makes the call is known by its list of arguments.
        values = (it.value for it in self.func_ir.blocks[label].find_insts(assignment))
        calls = [it for it in values if is_a("call", it) and it.args is inputs]
        made = make(self, label, inputs, *arguments, **keywords)
        for loop in (it for it in made if calls and is_a("parfor", it)):
            loop.loc = calls[0].loc
        return made

    stencils._mk_stencil_parfor = make_at_call


def _pass_over_unmarked_code() -> None:
    """While recording, a parallel function that was cached without kernscope is compiled again."""
    caching = importlib.import_module("numba.core.caching")
    rebuild = caching.CompileResultCacheImpl.rebuild

    def rebuild_if_marked(self: Any, context: Any, payload: Any) -> Any:
        match payload[0]:
            case (_, "object", (bytes(code), _)) if _regions.recorder is not None:
                if b"numba_parallel_for" in code and _GETTER.encode() not in code:
                    return None
        return rebuild(self, context, payload)

    caching.CompileResultCacheImpl.rebuild = rebuild_if_marked


def _describe(lowerer: Any, loop: Any) -> tuple[str, Any]:
    """The loop's name, and its place in the user's source."""
    match next(iter(loop.patterns), None):
        case ("prange", "internal", ((str(function), *_), place)) if place:
            return f"numba {function}", place
        case ("prange" | "pndindex" | "stencil" as name, *_):
            return f"numba {name}", loop.loc
    return "numba array expression", loop.loc


def _emit_begin(lowerer: Any, label: str, place: Any) -> Any:
    """Emits the kernel's start, and returns what emits its end."""
    ir = importlib.import_module("llvmlite.ir")
    utilities = importlib.import_module("numba.core.cgutils")
    builder, word, number = lowerer.builder, ir.IntType(64), ir.IntType(32)
    pointer = ir.IntType(8).as_pointer()

    def text(value: str) -> Any:
        data = utilities.make_bytearray(value.encode(errors="backslashreplace") + b"\0")
        return constant(data)

    def constant(value: Any) -> Any:
        name = builder.module.get_unique_name("kernscope")
        return utilities.global_constant(builder.module, name, value).bitcast(pointer)

    def call(address: Any, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        return builder.call(builder.bitcast(address, signature.as_pointer()), arguments)

    def entry(index: int) -> Any:
        entries = builder.bitcast(builder.load(table), pointer.as_pointer())
        return builder.load(builder.gep(entries, [number(index)]))

    def if_not_null(value: Any) -> Any:
        return builder.if_then(utilities.is_not_null(builder, value), likely=False)

    site = [
        text(place.filename),
        text(lowerer.func_ir.func_id.func_name),
        number(place.line or 0),
    ]
    table, token = (
        utilities.alloca_once(builder, pointer),
        utilities.alloca_once(builder, word),
    )
    builder.store(pointer(None), table)
    look_up = ir.FunctionType(pointer, [pointer, pointer])
    dlsym = utilities.get_or_insert_function(builder.module, look_up, "dlsym")
    getter = builder.call(dlsym, [pointer(None), text(_GETTER)])
    with if_not_null(getter):
        builder.store(call(getter, pointer), table)
    with if_not_null(builder.load(table)):
        written = constant(ir.Constant.literal_struct(site))
        arguments = (written, number(_KERNEL), text(label), word(len(label.encode())))
        builder.store(call(entry(_BEGIN), word, *arguments), token)

    def end() -> None:
        with if_not_null(builder.load(table)):
            call(entry(_END), ir.VoidType(), builder.load(token))

    return end
