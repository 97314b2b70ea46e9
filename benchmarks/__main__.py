"""Runs the benchmarks, each in a process of its own, and prints their figures as Markdown."""

import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Bench, Figure

BENCHMARKS = (
    "importing",
    "similarity",
    "self_join",
    "million",
    "ranking",
    "merging",
    "large_mappings",
    "reusing",
    "whole_run",
    "incremental",
    "real_size",
    "real_varied",
    "growth",
    "skew",
    "large_export",
    "skewed",
    "cold_start",
    "large_warehouse",
    "every_call",
    "faceted_search",
)
_SIZES = ("vectors", "joined", "workflows", "megabytes", "copies", "repeats")


def main() -> int:
    parser = ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--quick", action="store_true", help="small sizes, to try them out")
    parser.add_argument(
        "--size",
        action="append",
        default=[],
        type=_size,
        metavar="NAME=N",
        help=f"another size, of {', '.join(_SIZES)}",
    )
    parser.add_argument("--keep", type=Path, help="keep generated input here, and use it again")
    parser.add_argument("--scratch", type=Path, help="run one benchmark here, in this process")
    args = parser.parse_args()
    if unknown := set(args.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    if args.scratch:
        [name] = args.names
        bench = Bench(args.scratch.resolve(), args.quick, dict(args.size), args.keep)
        for figure in import_module(f"benchmarks.{name}").measure(bench):
            print(_row(figure), flush=True)
        return 0
    print("| Work | etlmgmt | Baseline | Ratio | Goal | Met |\n" + "|---" * 6 + "|", flush=True)
    with tempfile.TemporaryDirectory() as shared:
        options = [f"--keep={(args.keep or Path(shared)).resolve()}", *["--quick"] * args.quick]
        options += [f"--size={name}={size}" for name, size in args.size]
        return max([_in_a_new_process(name, options) for name in args.names or BENCHMARKS])


def _size(text: str) -> tuple[str, int]:
    name, _, size = text.partition("=")
    if name not in _SIZES:
        raise ValueError(name)
    return name, int(size)


def _in_a_new_process(name: str, options: list[str]) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        words = [sys.executable, "-m", "benchmarks", name, "--scratch", scratch, *options]
        return abs(subprocess.run(words, check=False).returncode)


def _row(figure: Figure) -> str:
    faster = figure.kind == "faster"
    cells = (
        figure.work,
        f"{_rounded(figure.ours)} {figure.unit}",
        f"{_rounded(figure.baseline)} {figure.unit} ({figure.baseline_name})",
        f"{figure.ratio:.2f}x" + " faster" * faster,
        f"{figure.goal:g}x faster" if faster else f"at most {figure.goal:g}x",
        "yes" if figure.is_met else "no",
    )
    return f"| {' | '.join(cells)} |"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


sys.exit(main())
