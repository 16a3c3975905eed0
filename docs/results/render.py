"""Writes `docs/performance.md` and the README's chart from the runs and the text in this folder.

With `--check`, it fails if either is out of date.
"""

import csv
import gzip
import json
import sys
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean
from string import Template
from typing import Any

FOLDER = Path(__file__).parent
# Below this speed-up a case counts as lost. Two runs differ by about as much.
TIE = 0.98
# The peer of these is another call of ours.
OWN_PEERS = {"limit", "scan_resumed"}

# A label, a benchmark, and the axes' values that pick one case.
HEADLINES = [
    ("Scan, 2^28 f32", "scan_sizes", "T=F32 Elements=2^28"),
    ("Scan, 2^28 u8", "scan_sizes", "T=U8 Elements=2^28"),
    ("Reduce, 2^28 f32", "reduce", "T=F32 Length=2^28"),
    ("Select half of 2^28 u32", "select", "Task=flagged Spacing=2 Length=2^28"),
    ("Reduce by key, runs of 128 u32", "select", "Task=reduce_by_key Spacing=128 Length=2^28"),
    ("Sort, 2^28 u32", "sort", "Key=U32 Value=none Length=2^28"),
    ("Sort, 2^28 u64", "sort", "Key=U64 Value=none Length=2^28"),
    ("Top 1,024 of 2^28 f32", "top_k", "Rows=1 Length=2^28"),
    ("Sort, 64 rows of 128,000 bf16", "sort_rows", "Key=BF16"),
    ("Histograms, 2^28 f32 pixels", "histogram", "T=F32 Pixels=2^28 Bins=2^11 Samples=uniform"),
    ("Copy, 100,000 tiny ranges", "copy", "Tiny=100000 Item=1 Order=packed Call=ranges"),
]

# A label, its calls, and its case as above.
JOBS = [
    ("TPC-H Q1, exact", 1, "tpch_q1", ""),
    ("TPC-H Q6", 1, "tpch_q6", ""),
    ("A join, ordered by two columns with a limit", 7, "join", ""),
    ("A sampler", 1, "sample", "Rows=64 K=50 Data=normal"),
    ("Expert routing", 5, "expert_routing", ""),
    ("The experts' combine", 1, "expert_combine", ""),
    ("An embedding's gradient", 1, "by_index", "Width=64"),
    ("A selective scan of packed sequences", 1, "packed_scan", ""),
    ("The tile binning of Gaussian splats", 5, "splat_binning", ""),
]


@dataclass
class Case:
    benchmark: str
    axes: dict[str, str]
    seconds: float
    share: float | None
    speed_up: float | None
    peer: str

    def has(self, settings: str) -> bool:
        return all(self.axes[k] == v for k, v in (pair.split("=") for pair in settings.split()))

    def figures(self) -> list[str]:
        unit, scale = ("ms", 1e3) if self.seconds >= 1e-3 else ("us", 1e6)
        share = f"{self.share:.0%}" if self.share else ""
        return [f"{self.seconds * scale:.4g} {unit}", share, times(self.speed_up)]


def times(ratio: float | None) -> str:
    return f"{ratio:.2f}x" if ratio else ""


def spelled(value: str) -> str:
    number = int(value) if value.isdigit() else 0
    return f"2^{number.bit_length() - 1}" if number >= 1024 and number.bit_count() == 1 else value


def case_of(benchmark: str, state: dict[str, Any]) -> Case:
    values = {it["tag"]: it["data"][0]["value"] for it in state["summaries"]}
    seconds = float(values.get("nv/cold/time/gpu/median") or values["nv/cpu_only/time/cpu/median"])
    limit = values.get("warpline/limit/time/median")
    peers = [
        (float(value), tag.removeprefix("warpline/peer/").removesuffix("/speed_up"))
        for tag, value in values.items()
        if tag.endswith("/speed_up")
    ]
    speed_up, peer = min(peers, default=(None, ""))
    axes = {it["name"].partition("{")[0]: spelled(it["value"]) for it in state["axis_values"]}
    share = float(limit) / seconds if limit else None
    return Case(benchmark, axes, seconds, share, speed_up, peer)


def read(name: str) -> list[Case]:
    return cases_of(json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes())))


def read_csv(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((FOLDER / f"{name}.csv").read_text().splitlines()))


def cases_of(run: dict[str, Any]) -> list[Case]:
    states = [(it["name"], state) for it in run["benchmarks"] for state in it["states"]]
    return [case_of(name, state) for name, state in states if not state["is_skipped"]]


def table(head: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def by_benchmark(cases: list[Case]) -> list[tuple[str, list[Case]]]:
    return [(name, list(group)) for name, group in groupby(cases, lambda case: case.benchmark)]


def varying(case: Case, group: list[Case]) -> str:
    return ", ".join(
        f"{k}={v}" for k, v in case.axes.items() if any(it.axes[k] != v for it in group)
    )


def summary(cases: list[Case]) -> str:
    rows = []
    for name, group in by_benchmark(cases):
        shares = [case.share for case in group if case.share]
        ups = [case.speed_up for case in group if case.speed_up]
        span = f"{min(shares):.0%} to {max(shares):.0%}" if shares else ""
        figures = [geometric_mean(ups), min(ups), max(ups)] if ups else [None] * 3
        rows.append([f"`{name}`", str(len(group)), span, *map(times, figures)])
    return table(["Benchmark", "Cases", "Share", "Mean speed-up", "Least", "Greatest"], rows)


def details(cases: list[Case], *choices: tuple[str, str]) -> str:
    rows = []
    for name, settings in choices:
        group = [case for case in cases if case.benchmark == name and case.has(settings)]
        rows += [[f"`{name}` {settings}", varying(it, group), *it.figures()] for it in group]
    return table(["Benchmark", "Case", "Time", "Share", "Speed-up"], rows)


def only(cases: list[Case], name: str, settings: str) -> Case:
    [case] = [case for case in cases if case.benchmark == name and case.has(settings)]
    return case


def beside_pytorch(cases: list[Case]) -> list[Case]:
    """Jobs that have no peer in the suite get the faster of PyTorch's two modes."""
    lines = {line["benchmark"]: line for line in read_csv("jobs")}

    def beside(case: Case) -> Case:
        micros, mode = min((float(lines[case.benchmark][it]), it) for it in ("eager", "compiled"))
        return replace(case, speed_up=micros / 1e6 / case.seconds, peer=f"PyTorch, {mode}")

    return [beside(case) if case.benchmark in lines else case for case in cases]


def jobs(cases: list[Case]) -> str:
    rows = []
    for label, calls, name, settings in JOBS:
        # The last is the largest.
        *_, case = (it for it in cases if it.benchmark == name and it.has(settings))
        axes = ", ".join(f"{k}={v}" for k, v in case.axes.items())
        rows.append([label, f"`{name}` {axes}", str(calls), *case.figures(), case.peer])
    return table(["Job", "Case", "Calls", "Time", "Share", "Speed-up", "Over"], rows)


def losses(cases: list[Case]) -> str:
    rows = []
    for name, group in by_benchmark([case for case in cases if case.benchmark not in OWN_PEERS]):
        if lost := [case for case in group if (case.speed_up or 1) < TIE]:
            worst = min(lost, key=lambda case: case.speed_up or 1)
            count = f"{len(lost)} of {len(group)}"
            rows.append([f"`{name}`", count, varying(worst, group), times(worst.speed_up)])
    return table(["Benchmark", "Cases lost", "The worst", "Its speed-up"], rows)


def blocks() -> str:
    rows = []
    for task, group in groupby(read_csv("blocks"), lambda line: line["task"]):
        row, own = [task], list(group)
        for form in "once", "repeated":
            ups = [float(it[f"cub_{form}"]) / float(it[form]) for it in own]
            row += [times(geometric_mean(ups)), f"{times(min(ups))} to {times(max(ups))}"]
        rows.append(row)
    return table(["Task", "Once: mean", "Range", "Repeated: mean", "Range"], rows)


def chart(cases: list[Case]) -> str:
    left, unit, step, top = 200, 52, 24, 56
    bottom = top + step * len(HEADLINES)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{bottom + 12}" role="img"',
        'font-family="system-ui, sans-serif" font-size="12" fill="#30343a">',
        "<title>Speed-up over CUB on an H100</title>",
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        '<text x="16" y="24" font-size="14" font-weight="600">Speed-up over CUB on an H100</text>',
    ]
    for row, (label, name, settings) in enumerate(HEADLINES):
        case = only(cases, name, settings)
        y, width = top + step * row, round(unit * (case.speed_up or 0))
        time, _, speed_up = case.figures()
        parts += [
            f'<text x="{left - 8}" y="{y + 12}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{left}" y="{y}" width="{width}" height="16" rx="2" fill="#0072b2"/>',
            f'<text x="{left + max(width, unit) + 6}" y="{y + 12}">{speed_up}, {time}</text>',
        ]
    parts += [
        f'<path d="M{left + unit} {top - 6}V{bottom}" stroke="#e69f00" stroke-width="2"/>',
        f'<text x="{left + unit}" y="{top - 10}" text-anchor="middle">CUB</text>',
    ]
    return "\n".join([*parts, "</svg>\n"])


def page(gpu: list[Case], cpu: list[Case], two_cores: list[Case]) -> str:
    large = "Length=2^28"
    return Template((FOLDER / "page.md").read_text()).substitute(
        gpu_summary=summary(gpu),
        gpu_details=details(
            gpu,
            ("scan_sizes", "Elements=2^28"),
            ("scan_axis", ""),
            ("reduce", large),
            ("select", large),
            ("sort", large),
            ("sort_data", large),
            ("sort_rows", ""),
            ("argsort", ""),
            ("histogram", "T=F32 Pixels=2^28"),
            ("copy", "Item=1 Call=ranges"),
            ("map", large),
            ("indexed", ""),
        ),
        gpu_jobs=details(
            gpu,
            ("recurrence", ""),
            ("tpch_q6", "Rows=2^26"),
            ("tpch_q1", ""),
            ("exact_sum", large),
            ("independent_runs", ""),
            ("by_index", ""),
            ("factorize", ""),
            ("top_k", ""),
            ("sample", "Data=normal"),
        ),
        gpu_whole_jobs=jobs(beside_pytorch(gpu)),
        gpu_blocks=blocks(),
        h100_portable=summary(read("h100_portable")),
        h200_summary=summary(read("h200")),
        h200_portable=summary(read("h200_portable")),
        gpu_losses=losses(gpu),
        cpu_summary=summary(cpu),
        cpu_jobs=jobs(cpu),
        cpu_losses=losses(cpu),
        two_cores_summary=summary(two_cores),
        two_cores_losses=losses(two_cores),
    )


def main() -> None:
    gpu, cpu, two_cores = map(read, ("h100", "cpu", "two_cores"))
    for name, text in ("performance.md", page(gpu, cpu, two_cores)), ("speed.svg", chart(gpu)):
        path = FOLDER.parent / name
        if "--check" not in sys.argv:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{name} is out of date: run {sys.argv[0]}")


if __name__ == "__main__":
    main()
