"""The flame graph and the HTML page, as parsers and Chromium see them."""
import html
import html.parser
import json
import os
import re
import shutil
import unittest
from xml.etree import ElementTree

from common import CFLAGS, ProgramTest, built
from records import INSTANT, event, record, sample, write_rank
from script_case import script

SVG = "{http://www.w3.org/2000/svg}"
SCRIPT = "</script><script>throw 1</script><img src=x>\"'&amp;"
SECOND = 10**9
LARGE = 2**62 + 1  # no double holds it
HISTOGRAM, REGION = 6, 8
LABEL, SAMPLE, FINALITY, INCOMPLETE, ESTIMATE, STALE, DISTRIBUTION, RESET = 3, 4, 6, 11, 12, 13, 14, 17
PATH, GAIN, UNTRACED, ERRORS, PROFILE, PLACE, STACK = 23, 24, 26, 27, 28, 29, 30


def profile(stacks):
    """Of event 0. Each stack is a tuple of functions, the outermost first, and has a weight."""
    places = {name: place for place, name in enumerate(dict.fromkeys(name for stack in stacks for name in stack))}
    return b"".join([record(PROFILE, 0, 1), *(record(PLACE, name, "a.c:1") for name in places),
                     *(record(STACK, weight, *(places[name] for name in reversed(stack)))
                       for stack, weight in stacks.items())])


class Page(html.parser.HTMLParser):
    """Has each table's rows as lists of text, by section, and every tag."""

    def __init__(self, source):
        super().__init__()
        self.source, self.text, self.tags, self.rows, self.cells = source, "", [], {}, None
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append((tag, attributes))
        if tag == "section":
            self.section = self.rows[attributes["id"]] = []
        elif tag == "tr":
            self.cells = []
            self.section += [] if "hidden" in attributes else [self.cells]
        elif tag in ("td", "th"):
            self.cells.append("")

    def handle_endtag(self, tag):
        self.cells = None if tag == "table" else self.cells

    def handle_data(self, data):
        self.text += data
        if self.cells:
            self.cells[-1] += data.strip("\n")

    def totals(self):
        return {row[0]: row[1] for row in self.rows["totals"][1:]}

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]

    def steps(self):
        return [steps.split(",")[:-1] for steps in self.values("data-steps")]


class PicturesTest(ProgramTest):
    def write_rank(self, *records, **where):
        write_rank(self.dir / "run", records, 10 * SECOND, **where)

    def page(self, *options, status=0):
        self.run_program(built("sdetool"), "report", "--html", "page.html", *options, "run", status=status)
        return Page((self.dir / "page.html").read_text())

    def svg(self, stacks, **options):
        self.write_rank(event(0, "n"), sample(1, 0, sum(stacks.values())), profile(stacks), **options)
        self.run_program(built("sdetool"), "report", "--svg", "flame.svg", "run")
        return (self.dir / "flame.svg").read_bytes()

    def frames(self, source):
        return {frame.findtext(SVG + "text"): frame for frame in ElementTree.fromstring(source).iter(SVG + "svg")
                if "frame" in frame.get("class")}


class FlameGraph(PicturesTest):
    def test_frames_have_their_share_and_a_tooltip(self):
        frames = self.frames(self.svg({("main", "b"): 60, ("main", "a"): 30, ("main",): 10}))
        self.assertEqual({name: [float(frame.get(key).rstrip("%")) for key in ("x", "y", "width")]
                          for name, frame in frames.items()},
                         {"all": [0, 40, 100], "main": [0, 20, 100], "a": [0, 0, 30], "b": [30, 0, 60]})
        self.assertEqual(frames["main"].findtext(SVG + "title"), "main\n100 events (100.00%), 10 of them its own")

    def test_any_name_stays_text(self):
        names = {SCRIPT: SCRIPT, "]]>é": "]]>é", "\x01\udcff\uffff": r"\x01\xff\xef\xbf\xbf"}
        self.assertEqual(set(self.frames(self.svg({(name,): 1 for name in names}))), {"all", *names.values()})

    def test_equal_profiles_give_equal_files(self):
        stacks = {("main", f"f{i}"): 1 for i in range(4000)}
        first = self.svg(stacks)
        self.assertEqual(first, self.svg(dict(reversed(stacks.items()))))
        self.assertIn(f"the narrowest {4002 - len(self.frames(first))} of 4002 frames".encode(), first)

    def test_an_empty_profile_and_missing_ranks_are_said(self):
        source = self.svg({}, size=3)
        self.assertEqual(self.frames(source), {})
        self.assertIn(b"No event was sampled", source)
        self.assertIn(b"lacks 2 missing ranks", source)

    def test_a_real_program(self):
        self.run_program(built("sdetool"), "profile", "-e", "WordFreq::words", "--every", 1, "--svg", "f%r.svg", "--",
                         f"{built('build')}/drivers/sde-wordfreq", self.write("words", "one two three"), env={"SDETOOL_RANK": "2"})
        self.assertIn("3 events (100.00%)", self.frames((self.dir / "f2.svg").read_bytes())["all"][0].text)


class Contents(PicturesTest):
    def test_totals_are_exact_text_with_their_spread(self):
        for rank, value in enumerate([LARGE, 2]):
            self.write_rank(event(0, SCRIPT, unit="<b>"), sample(1, 0, value), rank=rank, size=2)
        self.assertEqual(self.page().rows["totals"][1],
                         [SCRIPT, str(LARGE + 2), "<b>", "2", "2.30584301e+18", str(LARGE), "0"])

    def test_every_doubt_is_shown(self):
        self.write_rank(*(event(i, name) + sample(1, i, 5) for i, name in enumerate("abcd")), record(FINALITY, 0, 0),
                        record(ESTIMATE, 1, 1), record(STALE, 2, 1), record(ERRORS, 3, 7), size=2)
        page = self.page()
        self.assertEqual(list(page.totals()),
                         ["a (not final)", "b (estimate)", "c (stale)", "d (7 unmatched or too deep)"])
        self.assertIn("the totals lack 1 of the job's 2 ranks", page.text)
        self.assertIn("Failed: the recording is not whole", self.page("--strict", status=1).text)
        self.write_rank(event(0, "a"), sample(1, 0, 5), record(INCOMPLETE, SCRIPT))
        page = self.page()
        self.assertEqual(page.totals(), {"a (incomplete)": "5"})
        self.assertIn("incomplete: " + SCRIPT, page.text)

    def test_failures_come_first_and_set_the_status(self):
        self.write_rank(event(0, "n"), sample(1, 0, 5))
        self.write("old.json", self.run_program(built("sdetool"), "report", "--json", "run").stdout)
        self.assertIn("Passed: 1 of 1 check.", self.page("--baseline", "old.json").text)
        self.write_rank(event(0, "n"), sample(1, 0, 9))
        page = self.page("--expect", "n > 1", "--expect", "n < 9", "--baseline", "old.json", status=1)
        self.assertIn("Failed: 2 of 3 checks.", page.text)
        self.assertEqual([row[:2] for row in page.rows["checks"]],
                         [["failed", "gate n < 9"], ["failed", "baseline n"], ["passed", "gate n > 1"]])

    def test_rates_levels_and_a_window(self):
        for rank in range(2):
            self.write_rank(event(0, "count"), event(1, "level", mode=INSTANT),
                            sample(2 * SECOND, 0, 20 + 40 * rank), sample(2 * SECOND, 1, 7 + rank),
                            sample(5 * SECOND, 0, 50 + 40 * rank), record(RESET, 10 * SECOND, 0),
                            sample(10 * SECOND, 0, 5), profile({("f",): 1}), rank=rank, size=2)
        self.assertEqual(self.page().steps(), [["20 10 30"] * 20 + ["10 10 10"] * 30 + [""] * 50,
                                               [""] * 20 + ["7.5 7 8"] * 80])
        page = self.page("--from", "2s", "--to", "5s")
        self.assertEqual(page.totals(), {"count": "60", "level": "15"})
        self.assertEqual(page.steps(), [["10 10 10"] * 100, ["7.5 7 8"] * 100])
        self.assertEqual(list(page.rows), ["totals", "timelines"])
        self.assertIn("Left out: the tree of regions and the profile", page.text)

    def test_a_burst_is_not_spread_over_the_idle_time_before_it(self):
        self.write_rank(event(0, "count"), sample(0, 0, 0), record(SAMPLE, 9 * SECOND), sample(10 * SECOND, 0, 50))
        self.assertEqual([step.split()[0] for step in self.page().steps()[0]], ["0"] * 90 + ["50"] * 10)

    def test_an_unknown_rate_is_blank(self):
        self.write_rank(event(0, "count"), sample(SECOND, 0, 1.0), sample(2 * SECOND, 0, float("nan")),
                        record(SAMPLE, 4 * SECOND), sample(5 * SECOND, 0, 9.0))
        self.assertEqual([step[:1] for step in self.page().steps()[0]], ["1"] * 10 + [""] * 40 + ["0"] * 50)

    def test_a_file_that_was_cut_short_does_not_lower_the_mean(self):
        for rank, seconds in enumerate((10, 5)):
            self.write_rank(event(0, "count"), sample(seconds * SECOND, 0, seconds), rank=rank, size=2)
        torn = self.dir / "run/rank1-00000000-1.sde"
        torn.write_bytes(torn.read_bytes()[:-2])
        self.assertEqual(self.page().steps(), [["1 1 1"] * 100])

    def test_two_outputs_cannot_share_a_file(self):
        self.svg({("f",): 1})
        self.assertIn("named for two outputs", self.run_program(built("sdetool"), "report", "--html", "same", "--svg",
                                                                "./same", "run", status=2).stderr)
        self.assertFalse((self.dir / "same").exists())

    def test_heat_maps_bin_ranks_and_keep_states_apart(self):
        for rank in range(64):
            self.write_rank(event(0, "count"), event(1, "state", mode=INSTANT), record(LABEL, 1, 0, "idle"),
                            record(LABEL, 1, 2, "busy"), sample(0, 1, int(rank > 0)),
                            sample(10 * SECOND, 0, int(rank >= 62)), rank=rank, size=64)
        page = self.page()
        paths = {tag["class"]: tag["d"] for name, tag in page.tags if name == "path"}
        self.assertEqual((paths["h9"], paths["s9"], paths["s1"].count("h100")), ("M0 31h100", "M0 0h100", 31))
        self.assertIn("the mean of up to 2 ranks", page.text)

    def test_histograms_and_regions(self):
        self.write_rank(event(0, "h", kind=HISTOGRAM, mode=INSTANT), event(1, "r", kind=REGION), event(2, "n"),
                        record(DISTRIBUTION, 1, 0, 0, 0, 3, 0, 12, 0, 2, 2 * 128, 4), sample(1, 0, 6),
                        sample(1, 1, 3), sample(1, 2, 9), record(PATH, 0, 1, 3, 0, 5000), record(GAIN, 2, 2 * 9),
                        record(PATH, 1, 1, 0, 1, 0), record(UNTRACED, 4, 0))
        page = self.page()
        self.assertEqual(re.findall("<title>([^<]*)</title></rect>", page.source), ["0: 2", "3: 4"])
        self.assertEqual(page.rows["regions"][1:], [["r", "3", "5.000 us", "5.000 us", "", "n 9"],
                                                    ["r (1 unfinished)", "0", "-", "-", "", ""]])
        self.assertIn("4 region entries are not in the tree", page.text)

    def test_no_bar_reaches_past_the_maximum(self):
        for orders, last in (([f"histogram|h|{value}" for value in (0, 50, 99)], ">99: 1"),
                             ([f"histogram|h|{value}" for value in (0, 50, 100)], ">99 to 100: 1"),
                             (["reals|h|10", "reals|h|12"], " to 12: 1"), (["reals|h|5"], ">5: 1")):
            self.run_program(built("sdetool"), "record", "--force", "-o", "run", script(), *orders)
            chart = self.page().source.partition("<section id=histograms>")[2]
            left, width, title = re.findall(r"<rect x=(\S+) y=\S+ width=(\S+) \S+<title(>[^<]*)", chart)[-1]
            self.assertTrue(title.endswith(last), title)
            self.assertLess(float(left) + float(width), float(re.search(r'viewBox="0 0 (\S+)', chart)[1]) + 0.02)

    def test_gains_and_stacks_that_are_too_large_together(self):
        for rank in range(2):
            self.write_rank(event(0, "n"), event(1, "r", kind=REGION), sample(1, 0, LARGE), sample(1, 1, 1),
                            record(PATH, 0, 1, 1, 0, 5000), record(GAIN, 0, 2 * LARGE), profile({("main",): LARGE}),
                            rank=rank, size=2)
        page = self.page()
        self.assertEqual(page.rows["regions"][1][-1], "n (too large for 64 bits)")
        report = [built("sdetool"), "report", "--by-region", "run"]
        self.assertRegex(self.run_program(*report).stdout, r"us +too large\n\nn: too many events.*\(incomplete")
        [region] = json.loads(self.run_program(*report, "--json").stdout)["regions"]
        self.assertEqual([region["events"], region["too_large"]], [{"n": None}, True])

    def test_extreme_reals_make_sound_charts(self):
        values = [float("nan"), float("inf"), 1.7e308, -1.7e308, 5e-324]
        self.write_rank(*(event(i, f"e{i}", mode=INSTANT) for i in range(5)),
                        *(sample(SECOND, i, value) for i, value in enumerate(values)))
        page = self.page()
        self.assertEqual(page.text.count("it has no finite samples"), 2)
        self.assertNotRegex("".join(page.values("d") + page.values("style")), "nan|inf")

    def test_the_size_is_bounded_and_what_is_left_out_is_said(self):
        names = [f"{i}" + ("<" * 300 if i % 2 else "x" + "\u0301" * 600) for i in range(1500)]
        self.write_rank(*(event(i, name, name, name, INSTANT, HISTOGRAM) + sample(1, i, 1)
                          + record(DISTRIBUTION, 1, i, 0, 0, 0, 0, 0, 0, 1) + record(PATH, 0, i, 1, 0, 1)
                          for i, name in enumerate(names)), profile({(name,): 1 for name in names}))
        page = self.page(*(f'--expect="{name}" > 1' for name in names[1:300:2]), status=1)
        self.assertLess(len(page.source.encode()), 5_000_000)
        self.assertEqual(re.findall(r"Left out: [a-z ]*\d+ of \d+ (\w+)", page.text),
                         ["checks", "totals", "timelines", "histograms", "paths", "frames"])
        self.assertIn(f"Left out: {1501 - len(page.rows['totals'])} of 1500 totals", page.text)

    def test_where_the_page_goes(self):
        self.write_rank(event(0, "n"), sample(1, 0, 5))
        report = [built("sdetool"), "report", "run"]
        self.assertEqual(self.run_program(*report, "--html", "p").stdout, self.run_program(*report).stdout)
        self.assertEqual(self.run_program(*report, "--html", "-").stdout, (self.dir / "p").read_text())
        self.assertIn("cannot write", self.run_program(*report, "--html", "no/p", status=2).stderr)
        self.assertIn("cannot write", self.run_program(*report, "--html", "/dev/full", status=1).stderr)


@unittest.skipIf(any("sanitize" in flag for flag in CFLAGS) or not shutil.which("chromium"),
                 "needs Chromium, and gains nothing from a sanitizer")
class InChromium(PicturesTest):
    def setUp(self):
        super().setUp()
        for rank, value in enumerate([LARGE, 2]):
            self.write_rank(event(0, SCRIPT, SCRIPT, SCRIPT), event(1, "long" * 40), sample(SECOND, 0, value),
                            sample(SECOND, 1, 1), profile({("main", SCRIPT): 1, ("main", "b"): 3}), rank=rank, size=2)
        self.written = self.page("--svg", "flame.svg", "--expect", "long" * 40 + " > 0")

    def open(self, name, query=""):
        """A script's error is logged, and so is any request, since the page's policy refuses it."""
        result = self.run_program(
            "chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
            "--disable-background-networking", "--disable-component-update", f"--user-data-dir={self.dir}/browser",
            *["--no-sandbox"] * (os.geteuid() == 0), "--enable-logging=stderr", "--dump-dom",
            (self.dir / name).as_uri() + query)
        self.assertNotIn(":CONSOLE", result.stderr)
        return result.stdout

    def test_the_page_is_quiet_and_has_the_totals(self):
        page = Page(self.open("page.html", "?filter=THROW*img"))
        self.assertEqual(page.totals(), {SCRIPT: str(LARGE + 2)})
        self.assertEqual([tag for tag, _ in page.tags if tag in ("script", "img")], ["script"])
        self.assertEqual([link for link in page.values("src") + page.values("href") if link[0] != "#"], ["data:,"])
        self.assertIn("default-src 'none'", page.values("content")[1])

    def test_a_phone_needs_no_sideways_scrolling_and_can_zoom(self):
        self.write("phone.html", f"""<meta charset=utf-8><iframe width=340 srcdoc="{html.escape(self.written.source)}">
            </iframe><script>onload = () => {{
                const page = frames[0].document, root = page.documentElement;
                [...page.querySelectorAll(".frame")].pop().dispatchEvent(new Event("click"));
                document.body.textContent = JSON.stringify([root.scrollWidth - root.clientWidth, Array.from(
                    page.querySelectorAll(".frame:not(.away)"), frame => frame.getAttribute("width"))]);
            }}</script>""")
        self.assertEqual(json.loads(Page(self.open("phone.html")).text), [0, ["100%"] * 3])

    def test_the_flame_graph_runs_its_script(self):
        self.assertRegex(self.open("flame.svg"), '<text id="frame"[^>]*>Click a frame')


if __name__ == "__main__":
    unittest.main()
