"""The manual says what the program does."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

from demo import screenshot
from support.case import PROGRAM, Case
from support.manual import PAGES, TOP, blocks, section, table

DEMO = Path(PROGRAM).parent / "demo" / "synthetic-demo.data"


def names_in(rows):
    return [name for row in rows for name in row[0].split(", ")]


class Manual(Case):
    def setUp(self):
        super().setUp()
        for name in "perf.data", "perf.data.old":
            shutil.copy(DEMO, self.folder / name)
        self.env["PATH"] = f"{Path(PROGRAM).parent}:{self.env['PATH']}"

    def choices(self, *arguments):
        return re.search(r"(?:there are|it has): (.*)", self.refusal("report", *arguments, status=2))[1].split(", ")

    def test_views_and_their_columns(self):
        rows = table(section("views.md", "Views and columns"))
        self.assertEqual(names_in(rows), self.choices("--view", "?"))
        for view, _, columns in rows:
            header = self.run_program("report", "--view", view, "--format", "csv", "--limit", 1)[0].split("\r\n")[0]
            self.assertEqual(columns, header.replace(",", ", ").replace(", saturated, thin", " †"), view)

    def test_sample_columns_and_measures(self):
        self.assertCountEqual(names_in(table(section("views.md", "Sample columns"))), self.choices("--group-by", "?"))
        self.assertCountEqual(names_in(table(section("views.md", "Measures"))), self.choices("--group-by", "cpu", "--columns", "?")[1:])

    def test_every_command_option_and_view_is_in_the_manual_and_the_man_page(self):
        text = self.run_program("--help")[0]
        words = re.findall(r"^  (?:(-\w)[, ] ?)?(--[\w-]+)?", text, re.M)
        options = {word for pair in words for word in pair if word} - {"-h", "--help", "--version"}
        commands = re.findall(r"^  (\w+)", text.split("Commands:\n")[1].split("\n\n")[0], re.M)
        done = subprocess.run(["man", "--warnings", "-l", TOP / "docs/spescope.1"], env={**self.env, "MANWIDTH": "2000"}, text=True, capture_output=True)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        manual = "".join(page.read_text() for page in PAGES)
        self.assertGreater(len(options), 50)
        self.assertNotRegex(text, r"(?m)^  -.*? [A-Z]{4,}[a-z]", "an argument runs into its help")
        for word in *options, *commands, *self.choices("--view", "?"):
            self.assertRegex(done.stdout, rf"(?<![\w-]){word}(?![\w-])", "man page")
        for word in *(option for option in options if option[1] == "-"), *commands:
            self.assertTrue(re.search(rf"(?<![\w-]){word}(?![\w-])", manual), word)

    def examples(self):
        for page in PAGES:
            for block in blocks(page.read_text(), "sh"):
                if "clickhouse" not in block:  # make test-clickhouse runs it
                    yield from block.replace("build/spescope", "spescope").split("\n")
        yield from (row[1].split("`")[1] for row in table(section("tutorial.md", "Coming from perf")))

    def test_the_examples_run(self):
        """Those that record, or need a terminal, only have their options checked."""
        ran = 0
        for line in self.examples():
            words = shlex.split(line, comments=True)
            if words[:1] == ["spescope"] and words[1] in ("record", "browse"):
                self.run_program(words[1], "--help", *words[2:])
            elif words[:1] in (["spescope"], ["sqlite3"]):
                line = line.replace("/usr/local/lib/spescope", str(Path(PROGRAM).parent))
                if ".load" in line and self.is_sanitized():
                    continue
                done = subprocess.run(line, shell=True, cwd=self.folder, env=self.env, capture_output=True)
                self.assertEqual(done.returncode, 0, (line, done.stderr))
                ran += 1
        self.assertGreater(ran, 25)

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), (page.name, path))
                titles = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", target.read_text(), re.M)]
                self.assertTrue(not anchor or anchor in titles, (page.name, path, anchor))

    def test_every_block_is_closed_before_the_next(self):
        for page in PAGES:
            fences = re.findall(r"^ *```(.*)", page.read_text(), re.M)
            self.assertEqual(fences[1::2], [""] * ((len(fences) + 1) // 2), page.name)

    def test_the_screenshot_is_current(self):
        self.assertEqual(screenshot.PICTURE.search(screenshot.README.read_text())[0], screenshot.take(DEMO))
