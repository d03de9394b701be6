"""Reports, as GitHub's Markdown renderer and a real browser show them."""

import html
import re
import shutil
import subprocess
from pathlib import Path

from consumers.browser import Browser
from support.awkward import EVENT, NAMES, SHOWN_THREAD, write_awkward
from support.case import PROGRAM, Case
from support.manual import TOP

DEMO = Path(PROGRAM).parent / "demo"
FILE = "<b>@me #1 `a`|.data"
SHOWN = list(NAMES.values())


class AwkwardCase(Case):
    def awkward(self, command, *arguments, status=0):
        write_awkward(self.folder / FILE, 3)
        write_awkward(self.folder / "before")
        files = ["before", FILE] if command == "diff" else [FILE]
        return self.run_program(command, *files, "--symfs", ".", *arguments, status=status)[0]


class Markdown(AwkwardCase):
    def render(self, *arguments, status=0):
        """Checks that nothing became markup, or is left where GitHub would make it a link or a formula."""
        text = self.awkward(*arguments, "--format", "markdown", status=status)
        extensions = [word for name in ("table", "strikethrough", "autolink", "tasklist", "footnotes") for word in ("-e", name)]
        page = subprocess.run(["cmark-gfm", "--unsafe", *extensions], input=text, text=True, capture_output=True, check=True).stdout
        self.assertLessEqual(set(re.findall(r"<(?!/)([^ >]*)", page)), set("h2 h3 p ul ol li strong code table thead tbody tr th td".split()))
        outside_code = html.unescape(re.sub(r"<code>.*?</code>|<.*?>", " ", page))
        self.assertNotRegex(outside_code, r"[@#$`|\\<\[*]|GH-\d|:\w+:|deadbeef|www\.|\u202e|[\0-\t\v-\x1f]")
        return page

    def codes(self, page):
        return [html.unescape(text) for text in re.findall(r"<td[^>]*><code>(.*?)</code></td>", page)]

    def test_names_in_tables(self):
        page = self.render("report", "--limit", 0)
        self.assertLessEqual(set(SHOWN), set(self.codes(page)))
        self.assertIn(f"<code>{html.escape(FILE, quote=False)}</code>", page)
        self.assertEqual(self.codes(self.render("report", "--view", "tasks")), [SHOWN_THREAD])
        page = self.render("sql", 'select distinct symbol as "<a>|@b" from samples')
        self.assertCountEqual(self.codes(page), SHOWN)

    def test_names_in_sentences(self):
        for group in SHOWN[:8], SHOWN[8:16], SHOWN[16:]:
            first = SHOWN.index(group[0])
            terms = "--filter", f"pc>={0x10000 + 16 * first} pc<{0x10000 + 16 * (first + len(group))}"
            details = [row["detail"] for row in self.awkward_findings(*terms)]
            self.assertEqual(len(details), len(group))
            for view in [], ["--view", "findings"]:
                shown = html.unescape(re.sub("<.*?>", "", self.render("report", *terms, *view)))
                for name in group:
                    self.assertIn(f"In {name} at ", shown)

    def awkward_findings(self, *terms):
        write_awkward(self.folder / FILE, 3)
        return self.report(FILE, "--symfs", ".", "--view", "findings", *terms)

    def test_names_in_a_diff_and_a_filter(self):
        page = self.render("diff", "--fail-above", 5, "--limit", 0, "--filter", 'symbol!="@nobody <b> #2"', status=3)
        self.assertLessEqual({EVENT, *SHOWN}, set(self.codes(page)))
        self.assertIn("<h3>Rows to blame</h3>", page)


class Page(AwkwardCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.browser = Browser(cls.shared / "browser")
        cls.addClassCleanup(cls.browser.close)

    def open(self, text):
        self.path = self.folder / "report.html"
        self.path.write_text(text)
        self.browser.open(self.path)

    def open_demo(self):
        shutil.copy(DEMO / "synthetic-demo.data", self.capture)
        self.open(self.run_program("report", "--format", "html")[0])

    def assert_quiet(self):
        """The page asked for nothing, and nothing in it failed or was refused."""
        self.assertEqual([event["request"]["url"] for event in self.browser.seen("Network.requestWillBeSent")], [self.path.as_uri()])
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown") + self.browser.seen("Log.entryAdded"), [])

    def column(self, title, name):
        place = self.browser.texts(f'[data-title="{title}"] th').index(name)
        return self.browser.texts(f'[data-title="{title}"] td:nth-child({place + 1})')

    def frames(self):
        """Each one's share of the graph's width, and its classes."""
        return self.browser.evaluate("""Object.fromEntries([...document.querySelectorAll(".frame")].map(e =>
            [e.textContent, [e.getBoundingClientRect().width / e.parentNode.getBoundingClientRect().width, [...e.classList]]]))""")

    def test_sorting(self):
        self.open_demo()
        profile = self.report()
        for name in "mean lat", "l1d miss":
            descending = [row["symbol"] for row in sorted(profile, key=lambda row: -float(row[name.replace(" ", "_")]))]
            self.browser.click('[data-title="Functions"] th', name)
            self.assertEqual(self.column("Functions", "symbol")[:5], descending[:5])
        for descending in False, True:
            self.browser.click('[data-title="Functions"] th', "symbol")
            self.assertEqual(self.column("Functions", "symbol"), sorted((row["symbol"] for row in profile), reverse=descending))
        self.assert_quiet()

    def test_sorting_the_numbers_of_a_query(self):
        self.open(self.awkward("sql", "select column1 as n from (values (9), (null), (-2.5), (1000), (10))", "--format", "html"))
        for expected in ["1000", "10", "9", "-2.5", ""], ["-2.5", "9", "10", "1000", ""]:
            self.browser.click("th", "n")
            self.assertEqual(self.column("Query", "n"), expected)

    def test_the_flame_graph(self):
        self.open_demo()
        profile = {row["symbol"]: row for row in self.report()}
        for tab, column in ("by weight", "percent"), ("by latency", "lat_percent"):
            self.browser.click("button", tab)
            for name, row in profile.items():
                self.assertAlmostEqual(100 * self.frames()[name][0], float(row[column]), delta=0.1)
        self.assertEqual([self.frames()[name][1][1] for name in ("chase_pointers", "count_hits", "checksum")], ["memory", "cache", "l1"])
        self.browser.click(".frame", "sum_column")
        self.assertEqual({name: share for name, (share, _) in self.frames().items()}, {"all": 1, "sum_column": 1})
        self.browser.click("button", "Reset zoom")
        self.browser.click("input", "")
        self.browser.call("Input.insertText", text="COUNT_")
        self.assertEqual([name for name, (_, classes) in self.frames().items() if "found" in classes], ["count_hits", "count_misses"])
        share = sum(float(profile[name]["lat_percent"]) for name in ("count_hits", "count_misses"))
        self.assertEqual(self.browser.texts(".detail"), [f"{share:.1f}% of all passes through a match."])
        self.assert_quiet()

    def test_light_and_dark(self):
        backgrounds = []
        for scheme in "dark", "light":
            self.browser.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
            self.open(self.awkward("report", "--format", "html"))
            backgrounds.append(self.browser.evaluate("getComputedStyle(document.body).backgroundColor"))
        self.browser.click("button", "Light / dark")
        self.assertEqual(self.browser.evaluate("getComputedStyle(document.body).backgroundColor"), backgrounds[0])
        self.assertEqual([sum(map(int, re.findall(r"\d+", colour))) > 384 for colour in backgrounds], [False, True])

    def test_names_stay_text(self):
        for arguments, status in (["report"], 0), (["diff", "--fail-above", 5], 3):
            self.open(self.awkward(*arguments, "--format", "html", status=status))
            self.assertEqual(len(self.column("Functions", "symbol")), 15)
            self.browser.click('[data-title="Functions"] > button', f"Show {len(SHOWN) - 15} more")
            self.assertCountEqual(self.column("Functions", "symbol"), SHOWN)
            self.assertCountEqual(self.frames(), ["all", *SHOWN])
            self.browser.click(".frame", SHOWN[1])
            self.assertTrue(self.browser.texts(".detail")[0].startswith(SHOWN[1]))
            self.assertTrue(self.browser.evaluate("document.title").endswith(f"{FILE} · spescope"))
            self.assertEqual(self.browser.evaluate('[document.scripts.length, document.querySelectorAll("img, u, [onclick], h1 *, .name *, .prose *:not(button)").length'
                                                   '- document.querySelectorAll("th.name button").length]'), [1, 0])
            self.assert_quiet()

    def test_the_policy_refuses_other_scripts_and_files(self):
        (self.folder / "other.css").write_text("h1 { display: none }")
        page = self.awkward("report", "--format", "html")
        self.open(page.replace("<main>", "<main><script>document.title = 'ran'</script><link rel=stylesheet href=other.css>"))
        self.assertNotEqual(self.browser.evaluate("document.title"), "ran")
        self.assertEqual(self.browser.texts("h1"), [FILE])

    def test_the_script_passes_the_linter(self):
        settings = self.folder / "eslint.json"
        settings.write_text('{"extends": "eslint:recommended", "env": {"browser": true, "es6": true}, "parserOptions": {"ecmaVersion": 2018}}')
        # Debian's Node.js has this folder on its path, but another may come first.
        done = subprocess.run(["eslint", "--no-eslintrc", "-c", settings, "-f", "unix", TOP / "store/report/page.js"], text=True, capture_output=True,
                              env={**self.env, "NODE_PATH": "/usr/share/nodejs"})
        self.assertEqual((done.returncode, done.stdout), (0, ""), done.stderr)
