"""What Markdown and HTML reports hold. tests/consumers/ gives them to a renderer and a browser."""

import gzip
import html
import re
import shutil
import subprocess
from pathlib import Path

from support import manual
from support.binaries import Binary
from support.case import PROGRAM, Case
from support.ordinary import USER_MARK, Event, SampleWriter
from support.perfdata import Task, Writer
from support.spe import Record
from support.stacks import CALLCHAIN, StackCase, chain, jit_map
from support.terminal import Terminal

DEMO = Path(PROGRAM).parent / "demo"
BASE = 0xAAAA00000000


def markdown_rows(text, title):
    """The rows of the table under a heading, by the names of its columns."""
    lines = [line for line in text.split(f"### {title}\n")[1].split("\n###")[0].split("\n") if line.startswith("|")]
    names, _, *rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(names, row)) for row in rows]


def html_rows(page, heading):
    names, *rows = ([html.unescape(re.sub("<.*?>", "", cell)) for cell in re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", row)]
                    for row in re.findall(r"<tr.*</tr>", re.split(rf">{heading}</h[23]>", page)[1].split("</table>")[0]))
    return [dict(zip(names, row)) for row in rows]


def graphs(page):
    """Each one's frames, as depth, width and name."""
    return {title: [(int(fields[0]), int(fields[1]), html.unescape(fields[-1])) for fields in (line.split("\t") for line in text.splitlines())]
            for title, text in re.findall(r'class="graph" hidden data-title="(.*?)".*?<pre hidden>(.*?)</pre>', page, re.S)}


class ReportCase(Case):
    def markdown(self, *arguments):
        return self.run_program("export", "--format", "markdown", "-o", "-", *arguments)[0]

    def page(self, *arguments):
        return self.run_program("export", "--format", "html", "-o", "-", *arguments)[0]


class OfTheDemo(ReportCase):
    def setUp(self):
        super().setUp()
        shutil.copy(DEMO / "synthetic-demo.data", self.capture)

    def add_the_fix(self):
        self.capture.rename(self.folder / "perf.data.old")
        shutil.copy(DEMO / "synthetic-fixed.data", self.capture)

    def test_the_summary_has_the_findings_and_rows_of_the_views(self):
        text = self.markdown()
        self.assertIn("- **Capture:** `perf.data`, Arm SPE, 4 x Neoverse V2, 2.0 s, 82,500 samples\n- **Health:** no warnings\n", text)
        self.assertEqual([(kind, detail.replace("`", "")) for kind, detail in re.findall(r"^\d\. \*\*(.*?)\*\*, .*? of latency\. (.*)", text, re.M)],
                         [(row["kind"], row["detail"]) for row in self.report("--view", "findings")])
        self.assertIn(" `struct node.next`", text)
        self.assertEqual([(row["symbol"], row["samples"], row["percent"]) for row in markdown_rows(text, "Functions")],
                         [(row["symbol"], f"{int(row['samples']):,}", f"{float(row['percent']):.1f}%") for row in self.report()])
        self.assertIn("\n5 more rows are not shown.\n", self.markdown("--limit", 2))

    def test_the_page_has_the_graph_the_source_and_the_layouts(self):
        page, profile = self.page(), self.report()
        for title, column in ("by latency", "total_lat"), ("by weight", "weight"):
            self.assertEqual({name: width for depth, width, name in graphs(page)[title] if depth == 1},
                             {row["symbol"]: int(row[column]) for row in profile})
        lines = self.report("--view", "lines", "--symbol", "chase_pointers")
        shown = {row["line"]: row for row in html_rows(page, "chase_pointers") if row["samples"]}
        self.assertEqual({place: (row["samples"], row["lat percent"]) for place, row in shown.items()},
                         {f"faults.c:{row['line']}": (f"{int(row['samples']):,}", f"{float(row['lat_percent']):.1f}%") for row in lines})
        self.assertIn("->next", shown[f"faults.c:{max(lines, key=lambda row: int(row['total_lat']))['line']}"]["source"])
        self.assertEqual([(row["offset"], row["declaration"]) for row in html_rows(page, "struct session")],
                         [(row["offset"], row["declaration"]) for row in self.report("--view", "layout", "--filter", 'data_type="struct session"')])

    def test_the_filter_holds_everywhere(self):
        for text in self.markdown("--tid", 4121), self.page("--tid", 4121):
            self.assertRegex(text, r"tid=4121.{1,12}9,000 samples, 10.9% of all")
            self.assertIn("count_hits", text)
            self.assertNotRegex(text, "chase_pointers|struct node|serve_requests")
        for text in self.markdown("--pid", 1), self.page("--pid", 1):
            self.assertIn("No sample matches the filter.", text)

    def test_a_view_a_grouping_or_a_query_is_one_table(self):
        text = self.markdown("--view", "tasks")
        self.assertEqual([row["tid"] for row in markdown_rows(text, "Tasks")], [row["tid"] for row in self.report("--view", "tasks")])
        self.assertNotIn("Findings", text)
        by_op = {row["op"]: row["samples"] for row in self.report("--group-by", "op")}
        self.assertEqual({row["op"]: row["samples"].replace(",", "") for row in html_rows(self.page("--group-by", "op"), "Groups")}, by_op)
        text = self.run_program("sql", "perf.data", "select op, count(*) as n from samples group by 1", "--format", "markdown")[0]
        self.assertEqual({row["op"]: row["n"] for row in markdown_rows(text, "Query")}, by_op)
        self.assertIn("### Annotate: `checksum`\n", self.markdown("--view", "annotate", "--symbol", "checksum"))
        page = self.page("--view", "samples")
        self.assertEqual(len(html_rows(page, "Samples")), 1000)
        self.assertIn("81,500 more rows are not shown.", page)

    def test_a_pack_gives_the_same_reports(self):
        self.run_program("pack", "perf.data", "-o", "one.pack")
        text, page = self.markdown(), self.page()
        self.capture.unlink()
        self.assertEqual(self.markdown("one.pack"), text)
        packed = self.page("one.pack")
        self.assertEqual(packed[:packed.index('data-title="Health"')], page[:page.index('data-title="Health"')])

    def test_a_redacted_pack_keeps_its_secrets(self):
        self.run_program("pack", "perf.data", "--redact", "-o", "one.pack")
        for capture, is_told in ("perf.data", True), ("one.pack", False):
            for name in "a.md", "a.html", "a.pb.gz", "a.pftrace":
                self.run_program("export", capture, "--symbol", "chase_pointers", "-o", name)
            md, page, profile, trace = ((self.folder / name).read_bytes() for name in ("a.md", "a.html", "a.pb.gz", "a.pftrace"))
            for secret in b"/demo/", b"->next":
                self.assertEqual(secret in md + html.unescape(page.decode()).encode() + gzip.decompress(profile) + trace, is_told, secret)

    def test_the_explorer_exports_both(self):
        terminal = Terminal(self.folder, self.env, [PROGRAM, "browse", "--pid", "4120"])
        self.addCleanup(terminal.close)
        terminal.expect("row 1 of")
        for name, expected in ("a.md", self.markdown("--pid", 4120)), ("a.html", self.page("--pid", 4120)):
            terminal.press("F7", "C-u")
            terminal.type(f"{name}\r")
            terminal.expect(f"Exported to {name}")
            self.assertEqual((self.folder / name).read_text(), expected)

    def test_the_walk_through(self):
        self.add_the_fix()
        self.env["PATH"] = f"{Path(PROGRAM).parent}:{self.env['PATH']}"
        text = manual.section("reports.md", "Report a fault and its fix")
        for block in manual.blocks(text, "sh"):
            subprocess.run(["sh", "-ec", block], cwd=self.folder, env=self.env, check=True, capture_output=True)
        summary = (self.folder / "fix.md").read_text()
        self.assertTrue(summary.startswith(manual.blocks(text, "markdown")[0]), summary)
        self.assertEqual({row["kind"] for row in markdown_rows(summary, "Findings") if row["change"] == "fixed"}, {"false-sharing", "cache-misses"})
        self.assertIn("**false-sharing**", (self.folder / "fault.md").read_text())
        self.assertIn("<h3>struct counters</h3>", (self.folder / "fault.html").read_text())

    def test_a_failed_gate_names_the_rows_to_blame(self):
        self.add_the_fix()
        gate = "diff", "perf.data", "perf.data.old", "--fail-above", 5, "--format"
        text, said = self.run_program(*gate, "markdown", status=3)
        blamed = re.findall(r"^spescope:   (\w+): .* (\S+) of the total", said, re.M)
        self.assertEqual(len(blamed), 3)
        self.assertIn("**Gate failed:** " + re.search("failed: (.*)", said)[1], text)
        page = self.run_program(*gate, "html", status=3)[0]
        for rows in markdown_rows(text, "Rows to blame"), html_rows(page, "Rows to blame"):
            self.assertEqual([(row["name"], row["of the total"]) for row in rows], blamed)
        self.assertEqual(list(graphs(page)), [f"{side}: by {what}" for side in ("After", "Before") for what in ("latency", "weight")])
        text = self.run_program(*gate, "markdown", "--view", "fields", status=3)[0]
        self.assertEqual({(row["data field"], row["change"]) for row in markdown_rows(text, "Fields")[:2]}, {("hits", "slower"), ("misses", "slower")})


class Caveats(ReportCase):
    def test_losses_and_doubtful_numbers_are_marked(self):
        library = Binary.of_functions(self.folder / "lib.so", ["rare", "slow"])
        with Writer(self.capture) as out:
            out.name(Task(1, 1), "work")
            out.map(1, BASE, 1 << 20, library.path)
            out.trace(0, [Record(BASE + library["rare" if at < 3 else "slow"], 1 + at, 1, total=20 if at < 3 else 0xFFF) for at in range(30)])
            out.lost(0, 17, 40)
        text, page = self.markdown(), self.page()
        for rows in markdown_rows(text, "Functions"), html_rows(page, "Functions"):
            self.assertEqual([row["mean lat"] for row in rows], ["≥4095.0", "~20.0"])
        for words in "⚠ 17 lost: ", "under 10 samples", "a latency counter was at its limit":
            self.assertIn(words, text)
            self.assertIn(words, page)
        shutil.copy(self.capture, self.folder / "other")
        self.assertRegex(self.run_program("diff", "other", "perf.data", "--format", "markdown")[0], r"other \(before\): 17 lost")

    def test_estimated_stacks_are_called_that(self):
        library = Binary.of_functions(self.folder / "lib.so", ["main", "leaf"])
        leaf, main = (BASE + library[name] + 8 for name in ("leaf", "main"))
        with SampleWriter(self.capture, [Event("cycles", fields=CALLCHAIN)], spe=True) as out:
            out.name(Task(1, 1), "work")
            out.map(1, BASE, 1 << 20, library.path)
            out.sample(Task(1, 1), 10, leaf, words=[3, USER_MARK, leaf, main])
            out.trace(0, [Record(leaf, 1 + at, 1, total=20) for at in range(30)])
        page = self.page("--filter", "event~arm_spe")
        self.assertEqual(graphs(page)["by latency"], [(0, 600, "all"), (1, 600, "main"), (2, 600, "leaf")])
        self.assertIn("are estimates", page.split('class="graph"')[1])
        self.assertIn("are estimates", self.markdown("--filter", "event~arm_spe"))

    def test_each_event_has_a_graph_and_code_may_lie_outside_every_map(self):
        with SampleWriter(self.capture, [Event("cycles"), Event("instructions", config=1)]) as out:
            for at in range(30):
                out.sample(Task(1, 1), at, event=int(at >= 20), period=100)
        page = self.page()
        self.assertEqual({title: frames[0][1] for title, frames in graphs(page).items()}, {"cycles": 2000, "instructions": 1000})
        self.assertIn("100.0% of the samples have no symbol", page)


class Bounds(ReportCase, StackCase):
    def test_many_long_names_and_deep_stacks(self):
        addresses = self.name_code([f"f{n}_" + "é" * 300 for n in range(6000)])
        self.write(CALLCHAIN, [jit_map(), *(chain(address, addresses[n % 7]) for n, address in enumerate(addresses)),
                               *[chain(*addresses[:400])] * 10])
        page, text = self.page("--symfs", "."), self.markdown("--symfs", ".")
        frames, = graphs(page).values()
        self.assertEqual((frames[0][1], max(depth for depth, _, _ in frames)), (6010, 256))
        self.assertIn("The narrowest frames", page)
        self.assertLess(len(page.encode()), 500_000)
        self.assertLess(len(text.encode()), 8000)
        self.assertEqual(len(markdown_rows(self.markdown("--limit", 0), "Functions")), 1000)

    def test_template_arguments_make_way(self):
        name = f"app::Table<{', '.join(['std::vector<long>'] * 6)}>::find"
        self.write(CALLCHAIN, [jit_map(), chain(*self.name_code([name]))])
        self.assertEqual([row["symbol"] for row in markdown_rows(self.markdown("--symfs", "."), "Functions")], ["app::Table<…>::find"])
        self.assertIn(f'title="{name}">app::Table<…>::find<', html.unescape(self.page()))
