"""A real Jupyter kernel, reached through sockets in the test's own folder."""

import html
import re
import sys

import kernscope
from jupyter_client import KernelManager
from support import COMMAND, SPIN, TESTS, InFolder, total_ms


class Notebook(InFolder):
    def start_kernel(self, *launcher):
        files = {
            "ip": str(self.folder / "socket"),
            "connection_file": str(self.folder / "k.json"),
        }
        self.manager = KernelManager(transport="ipc", **files)
        kernel = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        self.manager.kernel_spec.argv = [*map(str, launcher), *kernel]
        self.manager.start_kernel(
            cwd=self.folder,
            env=self.variables | {"IPYTHONDIR": str(self.folder / "ipython")},
        )
        self.addCleanup(
            lambda: self.manager.has_kernel and self.manager.shutdown_kernel(now=True)
        )
        self.client = self.manager.blocking_client()
        self.client.start_channels()
        self.addCleanup(self.client.stop_channels)
        self.client.wait_for_ready(timeout=300)

    def cell(self, code, status="ok"):
        """What the cell shows, by its media type."""
        shown = {}

        def keep(message):
            shown.update(message["content"].get("data", {}))
            shown["printed"] = shown.get("printed", "") + message["content"].get(
                "text", ""
            )

        reply = self.client.execute_interactive(code, output_hook=keep, timeout=300)[
            "content"
        ]
        self.assertEqual(reply["status"], status, "\n".join(reply.get("traceback", [])))
        return shown

    def test_the_manual(self):
        page = (TESTS / "../../docs/python.md").read_text()
        self.start_kernel()
        shown = [
            self.cell(code)
            for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL)
        ]
        report, frame = shown[1], shown[2]
        self.assertRegex(report["text/plain"], r"In\[1\]:8 smooth")
        self.assertIn("u[i - 1, j] + u[i + 1, j]", html.unescape(report["text/html"]))
        self.assertRegex(frame["text/plain"].splitlines()[1], r"In\[1\] +8 +smooth")
        self.assertIn("smooth", shown[-1]["text/plain"])

        cell = "%%kernscope taken --view tree\nkey = 'x'; api_token = 'hunter2'\nwith kernscope.region('r'): 0"
        report = self.cell(cell)
        number = len(shown) + 1
        self.assertRegex(report["text/plain"], rf"r +In\[{number}\]:3 ")
        self.assertIn("api_token", report["text/html"])
        self.cell("taken.save('cell.ksp'); assert key == 'x'")
        self.assertNotIn(b"hunter2", (self.folder / "cell.ksp").read_bytes())
        self.cell("%%kernscope\n1 / 0", status="error")
        self.cell("%%kernscope\nwith kernscope.profile(): key = 'y'", status="error")
        self.cell("%%kernscope --no-such-option\nkey = 'y'", status="error")
        self.assertIn(
            "profile", self.cell("%%kernscope\nassert key == 'x'")["text/plain"]
        )

    def test_a_line_is_where_the_notebook_shows_it(self):
        self.start_kernel()
        mark = "def {0}():\n    with kernscope.region('{0}'): pass"
        self.cell("\n\n" + mark.format("padded"))
        self.cell("%%capture\n\n" + mark.format("captured"))
        self.cell("import kernscope")
        self.cell(
            "%%kernscope p\n%time 0\npadded(); captured()\n%time 0\n"
            + "with kernscope.region('own'): pass"
        )
        self.cell("p.save('p.ksp')")
        profile = kernscope.load(self.folder / "p.ksp")
        self.assertEqual(
            {it["name"]: (it["file"], it["line"]) for it in profile.tree.rows()},
            {
                "profile": ("In[4]", 1),
                "padded": ("In[1]", 4),
                "captured": ("In[2]", 4),
                "own": ("In[4]", 5),
            },
        )
        self.assertIn("%time 0", profile._repr_html_())

    def test_cells_are_named_under_run_with_no_import(self):
        self.start_kernel(COMMAND, "run", "--no-report", "-o", "p.ksp", "--")
        self.cell(SPIN.lstrip())
        self.cell("spin(0.2)")
        self.client.shutdown()
        self.manager.provisioner.process.wait(timeout=300)
        profile = kernscope.load(self.folder / "p.ksp")
        self.assertAlmostEqual(
            total_ms(profile.lines, "cpu_ns", file="In[1]"), 200, delta=40
        )
        self.assertIn("sum(range(200_000))", profile._repr_html_())
