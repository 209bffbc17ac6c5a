"""Regions, and profiles that a script takes of itself."""

import shutil
import sys
from pathlib import Path

import kernscope
from support import COMMAND, TOOLS, InFolder, having, marked_line, total_ms

REGIONS = """
import asyncio, kernscope

@kernscope.region("whole")  # @whole
def whole(depth):
    "Its help."
    with kernscope.region("größe"):  # @inner
        return depth and whole(depth - 1)

@kernscope.region("waits")
async def waits():
    await asyncio.sleep(0.05)
    return 7

whole(1)
kernscope.pause()
whole(1)
kernscope.resume()
try:
    with kernscope.region("fails"):
        1 / 0
except ZeroDivisionError:
    print(whole.__doc__, asyncio.run(waits()))
"""

PROFILES = """
import threading, time, kernscope
from work import spin

def on_thread(go):
    go.wait()
    spin(0.1)

go = threading.Event()
early = threading.Thread(target=on_thread, args=[go])
early.start()
spin(0.2)
with kernscope.profile() as first:  # @first
    time.sleep(0.2)  # @sleep
    with kernscope.region("step"):
        spin(0.1)
    go.set()
    late = threading.Thread(target=spin, args=[0.2])
    late.start()
    early.join(), late.join()
spin(0.2)
with kernscope.profile() as second:
    spin(0.1)
    kernscope.pause()
    spin(0.2)
    kernscope.resume()
first.save("first.ksp"), second.save("second.ksp")
"""


class Scripts(InFolder):
    def test_regions_work_with_and_without_a_recorder(self):
        source = self.script(REGIONS)
        self.assertEqual(self.execute(sys.executable, "app.py").stdout, "Its help. 7\n")
        self.execute(COMMAND, "run", "-o", "p.ksp", sys.executable, "app.py")
        profile = kernscope.load(self.folder / "p.ksp")
        tree = profile.tree
        self.assertEqual(
            sorted(tree["name"]), sorted(["whole", "größe"] * 2 + ["waits", "fails"])
        )
        self.assertEqual(set(tree["calls"]), {1})
        for name, mark in [("whole", "whole"), ("größe", "inner")]:
            sites = {
                (row["line"], row["function"], row["via"])
                for row in having(tree, name=name)
            }
            self.assertEqual(sites, {(marked_line(source, mark), "whole", None)})
        self.assertGreaterEqual(total_ms(tree, "total_ns", name="waits"), 50)
        self.assertEqual(profile.warnings, [])

    def test_importing_loads_next_to_nothing(self):
        code = "import sys; old = set(sys.modules); import kernscope; print(*set(sys.modules) - old)"
        loaded = self.execute(sys.executable, "-c", code).stdout.split()
        self.assertLessEqual(
            {it.split(".")[0] for it in loaded}, {"kernscope", "__future__", "atexit"}
        )

    def check_profiles(self, *python, **variables):
        source = self.script(PROFILES)
        self.execute(*python, "app.py", **variables)
        first, second = (
            kernscope.load(self.folder / f"{it}.ksp") for it in ["first", "second"]
        )
        self.only(
            first.tree, name="profile", line=marked_line(source, "first"), via=None
        )
        self.assertAlmostEqual(
            total_ms(first.lines, "cpu_ns", function="spin"), 400, delta=60
        )
        self.assertGreater(
            total_ms(first.lines, "blocked_ns", line=marked_line(source, "sleep")), 20
        )
        self.assertAlmostEqual(
            total_ms(second.lines, "cpu_ns", function="spin"), 100, delta=30
        )
        self.assertEqual(second.tree["name"], ["profile"])
        self.assertEqual(first.warnings + second.warnings, [])
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_a_profile_has_its_own_block_on_every_thread(self):
        # The oldest and the newest that the recorder knows.
        shutil.copytree(Path(kernscope.__file__).parent, self.folder / "lent/kernscope")
        for version in ["python310", "python315"]:
            with self.subTest(version):
                python = TOOLS / version / "bin/python"
                self.check_profiles(python, PYTHONPATH="lent", KERNSCOPE=str(COMMAND))

    def test_a_profile_under_run_is_the_same(self):
        self.check_profiles(COMMAND, "run", "-o", "p.ksp", sys.executable)

    def test_signals_and_forks_in_a_block_are_the_programs(self):
        self.script("""
            import os, signal, sys, kernscope
            from work import spin
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                with kernscope.profile() as p:
                    child = os.fork()
                    if child == 0:
                        sys.exit()
                    os.waitpid(child, 0)
                    spin(0.1)
                    # Python may not notice a signal that another thread takes.
                    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                    os.kill(os.getpid(), signal.SIGINT)
                    spin(0.1)
                    print(signal.SIGINT in signal.sigpending())
                    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
                    spin(10)
            except KeyboardInterrupt:
                print(p.lines["function"][0])
        """)
        self.assertEqual(self.execute(sys.executable, "app.py").stdout, "True\nspin\n")

    def test_openmp_that_has_started_is_recorded(self):
        source = self.script("""
            import ctypes, kernscope
            loop = ctypes.CDLL("./loop.so").loop
            loop()
            with kernscope.profile() as p:
                loop(), loop()  # @call
            p.save("p.ksp")
        """)
        code = "int n; void loop(void) {\n#pragma omp parallel\nn++;\n}"
        self.execute(
            "sh", "-c", "gcc -fopenmp -fPIC -shared -xc - -o loop.so", typed=code
        )
        self.execute(sys.executable, "app.py")
        kernels = kernscope.load(self.folder / "p.ksp").kernels
        self.assertEqual(set(kernels["line"]), {marked_line(source, "call")})
        self.assertEqual(sum(kernels["calls"]), 2)

    def test_statements_at_the_prompt_are_told_apart(self):
        shutil.copytree(Path(kernscope.__file__).parent, self.folder / "lent/kernscope")
        step = "with kernscope.region('{}'): pass\n\n"
        for python in [sys.executable, TOOLS / "python314/bin/python"]:
            typed = "import kernscope\n" + step.format("a") + step.format("b")
            self.execute(
                COMMAND,
                "run",
                "-o",
                "p.ksp",
                python,
                "-i",
                typed=typed,
                PYTHONPATH="lent",
            )
            files = kernscope.load(self.folder / "p.ksp").tree["file"]
            self.assertEqual(len(set(files)), 2, files)
            self.assertTrue(all(file.startswith("<stdin-") for file in files), files)
