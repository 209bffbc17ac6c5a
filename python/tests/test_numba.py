import shutil
import sys

import kernscope
from support import COMMAND, TESTS, TOOLS, InFolder, marked_line, total_ms


class Numba(InFolder):
    def test_each_loop_has_its_line_under_each_threading_layer(self):
        program = shutil.copy(TESTS / "numba_loops.py", self.folder)
        source = (TESTS / "numba_loops.py").read_text()
        loops = [("fill", "prange", 3), ("halve", "prange", 6), ("shift", "stencil", 3)]
        loops += [
            ("root", "array expression", 3),
            ("ramp", "arange", 3),
            ("most", "max", 3),
            ("slow", "prange", 1),
        ]
        expected = {
            (marked_line(source, mark), f"numba {name}", calls)
            for mark, name, calls in loops
        }
        self.variables.update(
            NUMBA_NUM_THREADS="2", LD_LIBRARY_PATH=str(TOOLS / "python/lib")
        )
        # This fills Numba's cache with code that has no marks.
        alone = self.execute(
            sys.executable, program, NUMBA_THREADING_LAYER="omp"
        ).stdout
        for layer in ["omp", "workqueue", "tbb"]:
            with self.subTest(layer):
                command = [COMMAND, "run", "-o", "p.ksp", sys.executable, program]
                ran = self.execute(*command, NUMBA_THREADING_LAYER=layer)
                self.assertEqual(ran.stdout, alone.replace("omp", layer))
                profile = kernscope.load(self.folder / "p.ksp")
                kernels = profile.kernels
                self.assertEqual(
                    set(zip(kernels["line"], kernels["name"], kernels["calls"])),
                    expected,
                )
                self.assertEqual(
                    set(zip(kernels["file"], kernels["function"])),
                    {(program, "relax"), (program, "slow")},
                )
                # The pool's threads have no Python on their stacks.
                slow = total_ms(
                    profile.lines, "cpu_ns", line=marked_line(source, "slow")
                )
                nameless = total_ms(
                    profile.lines, "cpu_ns", function="code made at run time"
                )
                self.assertGreater(slow, 4 * nameless)
        # The code with marks is in the cache now, and runs where kernscope is not installed.
        without = TOOLS / "python/bin/python"
        ran = self.execute(
            without, program, NUMBA_THREADING_LAYER="omp", NUMBA_DEBUG_CACHE="1"
        )
        self.assertIn("data loaded", ran.stdout)
        self.assertLessEqual(set(alone.splitlines()), set(ran.stdout.splitlines()))

    def test_an_unknown_release_loses_lines_and_still_compiles(self):
        source = self.script("""
            import numba, numpy
            from numba.parfors import parfor_lowering
            from numba.stencils.stencilparfor import StencilPass

            # Two private functions, as another release might have them.
            make = StencilPass._mk_stencil_parfor
            del StencilPass._mk_stencil_parfor
            import kernscope
            StencilPass._mk_stencil_parfor = make
            shifted = numba.stencil(lambda cells: cells[-1])

            def relax(cells):
                for i in numba.prange(len(cells)):  # @fill
                    cells[i] = i
                return shifted(cells)[2]

            def loops():
                compiled = numba.njit(parallel=True)(relax)
                compiled(numpy.zeros(9))
                with kernscope.profile() as p:
                    assert compiled(numpy.zeros(9)) == 1
                return {it["name"]: it["line"] for it in p.kernels.rows()}

            print(sorted(loops().items()))
            lower = parfor_lowering._lower_parfor_parallel
            parfor_lowering._lower_parfor_parallel = lambda a, b: lower(lowerer=a, parfor=b)
            print(loops())
        """)
        ran = self.execute(sys.executable, "app.py", NUMBA_THREADING_LAYER="workqueue")
        known = [("numba prange", marked_line(source, "fill")), ("numba stencil", None)]
        self.assertEqual(ran.stdout.splitlines(), [str(known), "{}"])
        self.assertIn("some of its loops have no line", ran.stderr)
        self.assertIn("its loops are not kernels of their own", ran.stderr)
