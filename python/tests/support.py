"""What the tests share. `scripts/check-python` runs them, with the package installed from a wheel."""

import os
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

TESTS = Path(__file__).parent
TOOLS = Path(os.environ["TOOLS"])
COMMAND = Path(sys.prefix, "bin/kernscope")
MS = 1_000_000

#: It uses a known amount of processor time, so that a busy machine changes no figure.
SPIN = """
import time
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: sum(range(200_000))
"""


def marked_line(source, mark):
    """The line that ends in the comment `@mark`."""
    return next(
        at for at, it in enumerate(source.splitlines(), 1) if it.endswith(f"# @{mark}")
    )


def having(table, **values):
    return [
        row for row in table.rows() if all(row[key] == it for key, it in values.items())
    ]


def total_ms(table, column, **values):
    return sum(row[column] for row in having(table, **values)) / MS


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "tmp").mkdir()
        self.variables = dict(os.environ, TMPDIR=str(self.folder / "tmp"))
        self.variables.update(OMP_NUM_THREADS="2", OMP_WAIT_POLICY="passive")

    def execute(self, *command, typed="", **variables):
        ran = subprocess.run(
            command,
            cwd=self.folder,
            env=self.variables | variables,
            input=typed,
            capture_output=True,
            check=False,
            text=True,
            timeout=600,
        )
        self.assertEqual(ran.returncode, 0, ran.stdout + ran.stderr)
        return ran

    def script(self, source):
        """Writes `app.py` and `work.py`, which has `spin`. Returns the text of the first."""
        (self.folder / "app.py").write_text(textwrap.dedent(source))
        (self.folder / "work.py").write_text(SPIN)
        return textwrap.dedent(source)

    def only(self, table, **values):
        rows = having(table, **values)
        self.assertEqual(len(rows), 1, f"{values} in {table.rows()}")
        return rows[0]
