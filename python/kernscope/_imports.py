"""Acts on a module once it is there, without being the one to import it."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


def after(name: str, action: Callable[[], None]) -> None:
    """Calls `action` now if the module is loaded, and else as soon as it is."""
    waiter = _Waiter(name, action)
    if name in sys.modules:
        waiter.act()
    else:
        sys.meta_path.insert(0, waiter)


class _Waiter:
    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self.name, self.action = name, action
        self.is_waiting = True

    def act(self) -> None:
        self.is_waiting = False
        try:
            self.action()
        except Exception as error:  # noqa: BLE001
            # An unknown version of the module must not stop the program.
            import warnings

            warnings.warn(
                f"kernscope cannot work with this {self.name}: {error!r}", stacklevel=2
            )

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self.name or not self.is_waiting:
            return None
        from importlib.machinery import SourceFileLoader
        from importlib.util import find_spec

        self.is_waiting = False
        try:
            spec = find_spec(name)
        finally:
            self.is_waiting = True
        # Any other loader may serve many modules, and is left as it is.
        if spec and isinstance(spec.loader, SourceFileLoader):
            execute = spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                execute(module)
                self.act()

            spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec
