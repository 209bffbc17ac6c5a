"""Other tools' files, tables, options and errors."""

import kernscope
import pandas
import polars
from support import TESTS, InFolder

TRACE = TESTS / "../../crates/kernscope/tests/cli/import/fixtures/pytorch.json"


class Results(InFolder):
    def test_every_table_goes_to_pandas_and_polars(self):
        profile = kernscope.load(TRACE)
        for result in [profile, kernscope.compare(profile, [TRACE])]:
            names = [name for name in dir(result) if name not in dir(type(result))]
            names = [name for name in names if not name.startswith("_")]
            self.assertLessEqual({"kernels", "tree", "functions"}, set(names))
            for name in names + ["trace"] * (result is profile):
                table = result.table(name)
                frames = [table.to_pandas(), table.to_polars(), pandas.DataFrame(table)]
                self.assertEqual(
                    {it.shape for it in frames}, {(len(table.rows()), len(table))}
                )
        total_ns = sum(row["total_ns"] for row in profile.to_dict()["kernels"])
        self.assertEqual(polars.DataFrame(profile.kernels)["total_ns"].sum(), total_ns)
        self.assertEqual(str(profile.tree.to_pandas().parent_id.dtype), "Int64")

    def test_an_empty_table_has_its_own_columns(self):
        lines = kernscope.load(TRACE).lines.to_pandas()
        self.assertEqual(lines[["line", "via", "cpu_ns"]].shape, (0, 3))

    def test_allocations_are_a_table(self):
        rows = kernscope.load(TRACE.with_name("pytorch_memory.json")).allocations
        self.assertEqual(rows["at_peak_bytes"], [4096, 2048, 1024])

    def test_options_are_the_commands(self):
        names = kernscope.load(TRACE).kernels["name"]
        self.assertEqual(
            kernscope.load(TRACE, exclude=names[:1]).kernels["name"], names[1:]
        )
        self.assertIn("Host total", repr(kernscope.load(TRACE, view="tree")))

    def test_mistakes_are_named(self):
        with self.assertRaisesRegex(TypeError, "no option `exlude`.* exclude"):
            kernscope.load(TRACE, exlude=False)
        with self.assertRaisesRegex(kernscope.CommandError, "absent.ksp"):
            kernscope.load(self.folder / "absent.ksp")
        with self.assertRaisesRegex(AttributeError, "no table `kernel`.* kernels"):
            print(kernscope.load(TRACE).kernel)
        with self.assertRaisesRegex(TypeError, "needs a name"):
            kernscope.region(print)
