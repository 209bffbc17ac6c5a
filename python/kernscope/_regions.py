"""Regions and pauses. With no recorder in the process, each is a test and a return."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from ._recorder import Recorder

    Function = TypeVar("Function", bound=Callable[..., Any])

recorder: Recorder | None = None
#: The folder that is being recorded into.
folder = ""


def look_for_recorder() -> None:
    global recorder, folder
    folder = os.environ.get("KERNSCOPE_RECORDING") or os.environ.get(
        "KERNSCOPE_OUTPUT", ""
    )
    if folder:
        from ._recorder import find

        recorder, folder = find(), os.path.abspath(folder)


class region:
    """A named part of the program: `with region("step"):`, or `@region("step")` on a function."""

    __slots__ = ("_name", "_open")

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a region needs a name, as in `@kernscope.region("step")`')
        self._name = name
        #: The tokens of each thread, since one object may be entered many times at once.
        self._open: dict[int, list[int]] | None = None

    def __enter__(self) -> None:
        if recorder is not None:
            if self._open is None:
                self._open = {}
            tokens = self._open.setdefault(recorder.thread_id(), [])
            tokens.append(recorder.begin(_label(self._name)))

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if self._open and recorder and (tokens := self._open.get(recorder.thread_id())):
            recorder.end(tokens.pop())

    def __call__(self, function: Function) -> Function:
        import functools
        import inspect

        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(
            function
        ):
            raise TypeError(
                "a generator runs after its call has returned; put the region in it"
            )
        label, code = (
            _label(self._name),
            getattr(inspect.unwrap(function), "__code__", None),
        )
        site = (code.co_filename, code.co_name, code.co_firstlineno) if code else None

        def call(*arguments: Any, **keywords: Any) -> Any:
            if recorder is None:
                return function(*arguments, **keywords)
            token = recorder.begin(label, site)
            try:
                return function(*arguments, **keywords)
            finally:
                recorder.end(token)

        async def call_and_wait(*arguments: Any, **keywords: Any) -> Any:
            if recorder is None:
                return await function(*arguments, **keywords)
            token = recorder.begin(label, site)
            try:
                return await function(*arguments, **keywords)
            finally:
                recorder.end(token)

        wrapper: Any = call_and_wait if inspect.iscoroutinefunction(function) else call
        wrapped: Function = functools.update_wrapper(wrapper, function)  # type: ignore[assignment]
        return wrapped


def _label(name: str) -> bytes:
    return name.encode(errors="backslashreplace")


def pause() -> None:
    """Leaves out what all threads do from now until `resume()`."""
    if recorder is not None:
        recorder.pause()


def resume() -> None:
    """Ends a `pause()`, or that of `kernscope run --start-paused`."""
    if recorder is not None:
        recorder.resume()


look_for_recorder()
