"""Has Numba compile each parallel loop as a kernel that knows its line.

Numba's machine code has no lines, and two of its three threading layers have no hooks. So the
compiled function itself looks for the recorder, by name, and calls it around the loop. Such code
needs nothing of ours, and can be loaded from Numba's cache where kernscope is not installed.

All that is patched here is private to Numba. So each wrapper passes its arguments on as they come,
and where a release is not as expected, a loop loses its line or its mark and still compiles.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import warnings
from collections.abc import Iterator
from typing import Any

from . import _regions

_GETTER = "kernscope_get_interface"
#: As in `interface.rs`: the sort of scope, and the places of two functions in the table.
_KERNEL, _BEGIN, _END = 1, 1, 2
#: A file, a function and a line, which is 0 if it is not known.
_Site = tuple[str, str, int]


@contextlib.contextmanager
def _or_else(loss: str) -> Iterator[None]:
    """Turns a failure into a warning of what is lost."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        _warn_once(f"kernscope does not know this Numba, so {loss}: {error!r}")


# Numba resets the filters that would show a warning only once.
@functools.cache
def _warn_once(text: str) -> None:
    warnings.warn(text, RuntimeWarning, stacklevel=1)


def mark_loops() -> None:
    lowering: Any = importlib.import_module("numba.parfors.parfor_lowering")
    lower, call = lowering._lower_parfor_parallel, lowering.call_parallel_gufunc
    _try_emitting()
    # Numba compiles under one lock, but may compile a loop's callees in the middle of it.
    lowered: list[tuple[Any, ...]] = []

    def lower_loop(*arguments: Any, **keywords: Any) -> Any:
        lowered.append(arguments)
        try:
            return lower(*arguments, **keywords)
        finally:
            lowered.pop()

    def call_loop(*arguments: Any, **keywords: Any) -> Any:
        mark = None
        with _or_else("its loops are not kernels of their own"):
            lowerer, loop = lowered[-1][:2]
            mark = (lowerer.builder, *_describe(lowerer.func_ir.func_id, loop))
        end = _emit_begin(*mark) if mark else lambda: None
        result = call(*arguments, **keywords)
        end()
        return result

    lowering._lower_parfor_parallel, lowering.call_parallel_gufunc = (
        lower_loop,
        call_loop,
    )
    for patch in (_place_stencils, _place_numpys_loops):
        with _or_else("some of its loops have no line"):
            patch()
    with _or_else("loops from its cache may be missing"):
        _pass_over_unmarked_code()


def _try_emitting() -> None:
    """Fails here, and not halfway through the user's function, if llvmlite has changed."""
    ir = importlib.import_module("llvmlite.ir")
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), []), "trial")
    _emit_begin(ir.IRBuilder(function.append_basic_block()), "", ("", "", 0))()


def _place_stencils() -> None:
    """Numba puts a stencil's loop where its input was defined, and not at its call."""
    stencils = importlib.import_module("numba.stencils.stencilparfor").StencilPass
    assignment = importlib.import_module("numba.core.ir").Assign
    make = stencils._mk_stencil_parfor

    def is_a(operation: str, node: Any) -> bool:
        return getattr(node, "op", None) == operation

    def make_at_call(*arguments: Any, **keywords: Any) -> Any:
        made = make(*arguments, **keywords)
        with _or_else("its stencils have no line"):
            self, label, inputs = arguments[:3]
            # The statement that makes the call is known by its list of arguments.
            statements = self.func_ir.blocks[label].find_insts(assignment)
            values = (it.value for it in statements)
            calls = [it for it in values if is_a("call", it) and it.args is inputs]
            for loop in (it for it in made if calls and is_a("parfor", it)):
                loop.kernscope_call = calls[0].loc
        return made

    stencils._mk_stencil_parfor = make_at_call


def _place_numpys_loops() -> None:
    """Numba inlines its own source for `arange`, `var` and the like. That gets the call's line."""
    inlining: Any = importlib.import_module("numba.core.inline_closurecall")
    own_source = importlib.import_module("numba.parfors.parfor").__file__
    inline = inlining.inline_closure_call

    def inline_at_call(*arguments: Any, **keywords: Any) -> Any:
        inlined = inline(*arguments, **keywords)
        with _or_else("the loops of NumPy's functions may have no line"):
            if len(arguments) > 4 and _file_of(arguments[4]) == own_source:
                # A jump now stands where the call did.
                place = arguments[2].body[arguments[3]].loc
                for block in inlined[0].values():
                    for node in (block, *block.body):
                        node.loc = place
        return inlined

    inlining.inline_closure_call = inline_at_call


def _file_of(function: Any) -> str | None:
    return getattr(getattr(function, "__code__", None), "co_filename", None)


def _pass_over_unmarked_code() -> None:
    """While recording, a parallel function that was cached without kernscope is compiled again."""
    caching = importlib.import_module("numba.core.caching")
    rebuild = caching.CompileResultCacheImpl.rebuild

    def rebuild_if_marked(*arguments: Any, **keywords: Any) -> Any:
        match arguments:
            case (_, _, ((_, "object", (bytes(code), _)), *_)) if _regions.recorder:
                if b"numba_parallel_for" in code and _GETTER.encode() not in code:
                    return None
        return rebuild(*arguments, **keywords)

    caching.CompileResultCacheImpl.rebuild = rebuild_if_marked


def _describe(function: Any, loop: Any) -> tuple[str, _Site]:
    """The loop's name, and its site in the user's source."""
    match next(iter(loop.patterns), None):
        case ("prange", "internal", ((str(name), *_), place)) if place:
            name = name.strip('"')
        case ("stencil" as name, *_):
            try:
                place = loop.kernscope_call
            except (AttributeError, KeyError):
                place = None
        case ("prange" | "pndindex" as name, *_):
            place = loop.loc
        case _:
            name, place = "array expression", loop.loc
    numbas = os.path.join(importlib.import_module("numba").__path__[0], "")
    is_users = place and not place.filename.startswith(numbas)
    file, line = (place.filename, place.line) if is_users else (function.filename, 0)
    return f"numba {name}", (str(file), str(function.func_name), int(line or 0))


def _emit_begin(builder: Any, label: str, site: _Site) -> Any:
    """Emits the kernel's start, and returns what emits its end."""
    ir = importlib.import_module("llvmlite.ir")
    utilities = importlib.import_module("numba.core.cgutils")
    word, number = ir.IntType(64), ir.IntType(32)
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

    fields = [text(site[0]), text(site[1]), number(site[2])]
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
        written = constant(ir.Constant.literal_struct(fields))
        arguments = (written, number(_KERNEL), text(label), word(len(label.encode())))
        builder.store(call(entry(_BEGIN), word, *arguments), token)

    def end() -> None:
        with if_not_null(builder.load(table)):
            call(entry(_END), ir.VoidType(), builder.load(token))

    return end
