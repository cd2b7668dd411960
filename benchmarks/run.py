"""Runs the benchmarks, interleaved, and prints Markdown tables or JSON."""
import argparse
import json
import os
import pathlib
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Callable, Hashable, Iterable, NamedTuple, Optional, TypeVar

from cases import COMPARISONS, GROWTH, Comparison, Probe

Row = dict[str, object]
Key = TypeVar("Key", bound=Hashable)
ATTRIBUTED = [f"B::c{number}" for number in range(8)]


class Figure(NamedTuple):
    """The spread is the interquartile range, as a fraction of the median."""
    median: float
    spread: float

    def __str__(self) -> str:
        digits = 2 if self.median < 10 else 1 if self.median < 100 else 0
        return f"{self.median:,.{digits}f} ±{self.spread / 2:.0%}"


class Usage(NamedTuple):
    seconds: float
    processor: float
    printed: bytes


def summarise(values: Iterable[float]) -> Figure:
    low, middle, high = statistics.quantiles(values, n=4, method="inclusive")
    return Figure(middle, (high - low) / middle if middle else 0)


def take_turns(keys: Iterable[Key], measure: Callable[[Key], float], rounds: int) -> dict[Key, list[float]]:
    """Each round measures everything once, so that the machine's moods touch all alike."""
    samples: dict[Key, list[float]] = {key: [] for key in keys}
    for number in range(rounds):
        for key in list(samples)[::-1 if number % 2 else 1]:
            samples[key].append(measure(key))
    return samples


def interleave(keys: Iterable[Key], measure: Callable[[Key], float], rounds: int) -> dict[Key, Figure]:
    return {key: summarise(values) for key, values in take_turns(keys, measure, rounds).items()}


def ratio_of(values: list[float], others: list[float]) -> Figure:
    """A shared machine's speed jumps from second to second, so each run is compared with its neighbour."""
    return summarise(value / other for value, other in zip(values, others))


class Suite:
    def __init__(self, build: pathlib.Path, rounds: int, words: list[str]) -> None:
        self.build, self.rounds, self.words = build.resolve(), rounds, words
        self.sdetool = self.build / "sdetool" / "sdetool"

    def is_chosen(self, title: str) -> bool:
        return not self.words or any(word.lower() in title.lower() for word in self.words)

    def program(self, name: str) -> pathlib.Path:
        return self.build / "benchmarks" / ("drop_in" if name in ("ours", "stock") else name)

    def environment(self, program: str) -> dict[str, str]:
        return {**os.environ, "LD_LIBRARY_PATH": "" if program == "stock" else str(self.build / "libsde")}

    def has(self, probe: Probe) -> bool:
        path = self.program(probe.program)
        if probe.program == "stock":
            loaded = subprocess.check_output(["ldd", path], env=self.environment("stock"), text=True)
            return str(self.build) not in loaded
        return path.exists() and probe.workload in subprocess.check_output(
            [path], env=self.environment("ours"), text=True).split()

    def measure(self, probe: Probe) -> float:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            environment = {**self.environment(probe.program), "SDE_PUBLISH": folder * probe.is_published}
            command = [str(self.program(probe.program)), probe.workload, str(probe.size)]
            if probe.workload == "region_with_counters":
                return self.measure_by_region(command, environment, folder, probe.size + 1)
            if probe.workload == "high_level_region":
                return measure_high_level(command, environment, folder, probe.size + 1)
            return float(subprocess.check_output(command, env=environment))

    def measure_by_region(self, command: list[str], environment: dict[str, str], folder: str, entries: int) -> float:
        report = pathlib.Path(folder, "report.json")
        printed = subprocess.check_output(
            [str(self.sdetool), "stat", "--by-region", "--json", "-o", str(report), "--", *command], env=environment)
        gains = [path["events"] for path in json.loads(report.read_text())["regions"]]
        if gains != [dict.fromkeys(ATTRIBUTED, entries)]:
            sys.exit(f"sdetool attributed {gains}, and not {entries} of each counter")
        return float(printed)

    def speed(self) -> list[Row]:
        cases = [case for case in COMPARISONS if self.is_chosen(case.title) and self.has(case.ours) and self.has(case.other)]
        times = take_turns(((case, probe) for case in cases for probe in (case.ours, case.other)),
                           lambda key: self.measure(key[1]), self.rounds)
        return [compare(case, times[case, case.ours], times[case, case.other]) for case in cases]

    def growth(self) -> list[Row]:
        cases = [case for case in GROWTH if self.is_chosen(case.title)]
        figures = interleave((probe for case in cases for probe in case.probes), self.measure, 3)
        return [{"Measure": case.title, "Size": probe.size, "Result": figures[probe], "Unit": case.unit}
                for case in cases for probe in case.probes]

    def run_timed(self, *command: object) -> Usage:
        start = time.perf_counter()
        with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE,
                              env=self.environment("ours")) as process:
            printed = process.stdout.read() if process.stdout else b""
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        return Usage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, printed)

    def overhead(self) -> list[Row]:
        """Runs differ by more than the tool adds, so each is also compared with its own loop."""
        program = self.program("ours")
        rounds = int(2.2 / self.run_timed(program, "busy", 10**6).seconds * 10**6)
        shares: dict[str, list[float]] = {}
        with tempfile.TemporaryDirectory() as folder:
            tools: dict[str, list[object]] = {
                "Nothing": [],
                "`stat`": [self.sdetool, "stat", "-o", os.devnull, f"--expect=B::c99 == {rounds}"],
                "`record -I 10ms`": [self.sdetool, "record", "--force", "-I", "10ms", "-o", folder]}

            def run_under(name: str) -> float:
                usage = self.run_timed(*tools[name], program, "busy", rounds)
                shares.setdefault(name, []).append(1000 * usage.processor / float(usage.printed) - 1)
                return 1000 * usage.seconds
            figures = interleave(tools, run_under, self.rounds)
        return [{"100 busy counters under": name, "Wall-clock ms": figure,
                 "Processor time beyond the loop's": f"{statistics.median(shares[name]):.2%}"}
                for name, figure in figures.items()]

    def profile(self) -> list[Row]:
        """The times are whole, with sdetool's start and its naming of the stacks."""
        command = [self.build / "drivers" / "sde-wordfreq", "/usr/share/common-licenses/GPL-3", 1, 5000]
        tools: dict[str, list[object]] = {
            "No libsde": [],
            "Counting": ["env", f"LD_PRELOAD={self.build / 'libsde' / 'libsde.so.1'}"],
            **{f"`profile -e WordFreq::{name}`": [self.sdetool, "profile", "-e", f"WordFreq::{name}", "-o", os.devnull]
               for name in ("words", "collisions")}}
        times = take_turns(tools, lambda name: 1000 * self.run_timed(*tools[name], *command).seconds, self.rounds)
        return [{"The example library": name, "Wall-clock ms": summarise(values),
                 "Against counting": f"{ratio_of(values, times['Counting']).median - 1:+.1%}"}
                for name, values in times.items()]

    def peak_megabytes(self, *command: object) -> float:
        """The highest sum of the proportional set sizes of a process and its descendants."""
        peak = 0
        with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL,
                              env=self.environment("ours")) as process:
            while process.poll() is None:
                peak = max(peak, tree_kilobytes(process.pid))
                time.sleep(0.005)
        return peak * 1024 / 1e6

    def scale(self) -> list[Row]:
        program, stat = self.program("ours"), [self.sdetool, "stat", "-o", os.devnull]
        forks = interleave([(counts, tool) for counts in (0, 1) for tool in (0, 1)],
                           lambda key: float(self.run_timed(*stat * key[1], program, "forks", key[0]).printed) / 1000,
                           self.rounds)
        seconds = interleave((10**5, 10**6),
                             lambda events: self.run_timed(*stat, f"--expect=B::c{events - 1} == 1", program,
                                                           "many_events", events).seconds, self.rounds)
        memory = interleave((0, 1), lambda tool: self.peak_megabytes(*stat * tool, program, "many_events", 10**6), 3)

        def row(measure: str, figure: Figure, against: str, other: Figure, most: float, is_ratio: bool = True) -> Row:
            result = figure.median / other.median if is_ratio else figure.median - other.median
            return {"Under `stat`": measure, "Result": figure, "Against": against, "Its result": other,
                    "Ratio or excess": round(result, 1), "At most": most, "Met": result <= most}
        return [row("Fork and wait with 1,000 counters, µs", forks[0, 1], "no sdetool", forks[0, 0], 3),
                row("The same, and the child counts", forks[1, 1], "no sdetool", forks[1, 0], 3),
                row("A million events, seconds", seconds[10**6], "100,000", seconds[10**5], 11),
                row("A million events, peak MB", memory[1], "no sdetool", memory[0], 200, is_ratio=False)]

    def attach(self) -> list[Row]:
        return [self.attach_to(is_published) for is_published in (False, True)]

    def attach_to(self, is_published: bool) -> Row:
        """The machine drifts by more than sampling adds. So the recorder is stopped for every other
        half second, and each half is compared with the two beside it."""
        cells, phase = 10_000 * 8, 0.5
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, subprocess.Popen(
                [self.program("live")], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                env={**self.environment("ours"), "SDE_PUBLISH": folder * is_published}) as subject:
            def cost_over(seconds: float) -> float:
                assert subject.stdin and subject.stdout
                time.sleep(seconds)
                subject.stdin.write(b"\n")
                return float(subject.stdout.readline())
            record = [self.sdetool, "record", "--force", "-o", f"{folder}/run", "-I", "100ms", "-p", subject.pid]
            cost_over(0)
            usage = interleave((1, 21), lambda ticks: self.run_timed(*record, f"--duration={ticks * 100 - 50}ms").processor,
                               self.rounds)
            with subprocess.Popen([str(word) for word in record]) as recorder:
                costs = []
                cost_over(phase)
                for number in range(20 * self.rounds + 1):
                    recorder.send_signal(signal.SIGCONT if number % 2 else signal.SIGSTOP)
                    costs.append(cost_over(phase))
                recorder.send_signal(signal.SIGCONT)
                recorder.send_signal(signal.SIGINT)
        added = [2 * costs[i] / (costs[i - 1] + costs[i + 1]) - 1 for i in range(1, len(costs), 2)]
        error = statistics.stdev(added) / len(added) ** 0.5
        return {"10,000 counters, 8 threads": "Published" if is_published else "Private",
                "A sample, ns a cell": round((usage[21].median - usage[1].median) / 20 / cells * 1e9, 1),
                "Start and two samples, ms": round(usage[1].median * 1000),
                "Added to the process's time": f"{statistics.mean(added):.2%} ±{error:.2%}"}

    def traces(self) -> list[Row]:
        rows: list[Row] = []
        for steps in (50, 500):
            with tempfile.TemporaryDirectory() as folder:
                self.run_timed(self.program("generate"), folder, 2000, steps)
                commands = {"report": ["report", f"--expect=G::e1 == {steps * 2000 * 2001 // 2}"]}
                output = pathlib.Path(folder, "output")  # some exports are several files
                commands["report --html"] = [*commands["report"], "--html", f"{output}/page.html"]
                for name in ("paje", "paraver", "perfetto", "otf2", "csv"):
                    commands[f"export {name}"] = ["export", "-f", name, "-o", f"{output}/trace"]
                for name, command in commands.items():
                    output.mkdir()
                    # A child of this script would start with the script's own peak.
                    usage = self.run_timed("time", "-f", "%M", "-o", output / "peak", self.sdetool, *command, folder)
                    kibibytes = int((output / "peak").read_text())
                    shutil.rmtree(output)
                    rows.append({"2,000 ranks": name, "Samples": steps * 20000,
                                 "Seconds": round(usage.seconds, 2), "Peak MB": round(kibibytes * 1024 / 1e6)})
        return rows


def measure_high_level(command: list[str], environment: dict[str, str], folder: str, entries: int) -> float:
    """PAPI goes on without an event that it cannot add, so its report must show each in every entry."""
    events = [f"sde:::{name}" for name in ATTRIBUTED]
    printed = subprocess.check_output(
        command, env={**environment, "PAPI_EVENTS": ",".join(events), "PAPI_OUTPUT_DIRECTORY": folder})
    gains = [int(entry.get(event, 0))
             for report in pathlib.Path(folder).glob("papi_hl_output/*.json")
             for thread in json.loads(report.read_text())["threads"].values()
             for entry in thread["regions"].values() for event in events]
    if gains != [1] * (entries * len(events)):
        sys.exit("PAPI's high-level API did not read each counter in every entry")
    return float(printed)


def tree_kilobytes(pid: int) -> int:
    try:
        own = re.search(r"^Pss: +(\d+)", pathlib.Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
        children = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:  # it has just ended
        return 0
    return (int(own[1]) if own else 0) + sum(tree_kilobytes(int(child)) for child in children)


def compare(case: Comparison, ours: list[float], other: list[float]) -> Row:
    met: Optional[bool] = None
    if case.within:
        ratio, sense = ratio_of(ours, other), "the cost"
        met, target = ratio.median <= case.within, f"at most {case.within}"
    else:
        ratio, sense = ratio_of(other, ours), "as fast"
        met, target = (ratio.median >= case.faster, f"at least {case.faster}") if case.faster else (None, "")
    return {"Workload": case.title, "Ours, ns": summarise(ours), "Against": case.other_name,
            "Its ns": summarise(other), "Ratio": ratio, "Times": sense, "Target": target, "Met": met}


def cell_text(value: object) -> str:
    if value is None or isinstance(value, bool):
        return {None: "", True: "yes", False: "**no**"}[value]
    return f"{value:,}" if isinstance(value, int) else str(value)


def print_table(rows: list[Row]) -> None:
    lines = [list(rows[0]), *([cell_text(value) for value in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(text.ljust(width) for text, width in zip(line, widths)) + " |")
    print(flush=True)


def main() -> None:
    parts = ("speed", "growth", "overhead", "profile", "scale", "attach", "traces")
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--build", type=pathlib.Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--part", action="append", choices=parts, help="run only this; may be repeated")
    parser.add_argument("--only", action="append", default=[], metavar="WORD",
                        help="run only rows whose title has WORD; may be repeated")
    parser.add_argument("--rounds", type=int, default=21, choices=range(2, 1000), metavar="N")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    suite = Suite(options.build, options.rounds, options.only)
    results = {}
    for part in options.part or parts[:2 if options.only else None]:
        rows: list[Row] = getattr(suite, part)()
        results[part] = [{key: value._asdict() if isinstance(value, Figure) else value
                          for key, value in row.items()} for row in rows]
        if rows and not options.json:
            print_table(rows)
    if options.json:
        print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
