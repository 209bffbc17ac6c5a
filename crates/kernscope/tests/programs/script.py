"""Launches through launcher.c from every kind of Python frame. ctypes releases the GIL."""

import ctypes
import threading

launch = ctypes.CDLL("./liblauncher.so").launch


def step():
    launch(b"step")  # @first
    launch(b"step")  # @second


def größe():
    yield launch(b"generator")  # @generator


def with_lambda():
    return [(lambda: launch(b"lambda"))() for _ in range(2)]  # @lambda


def on_thread():
    launch(b"thread")  # @thread


for _ in range(3):
    step()
list(größe())
with_lambda()
launch(b"top")  # @top
thread = threading.Thread(target=on_thread)
thread.start()
thread.join()
# As in a notebook, where each cell's code gets the addresses of the last.
for cell in range(1, 21):
    exec(compile("\n" * (cell % 2) + "launch(b'cell')", f"cell{cell % 4}.py", "exec"))

# The lambda and exec are what is under test.
# ruff: noqa: PLC3002, S102
