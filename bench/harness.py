"""Times manifork and its peers side by side, and prints the comparison."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
MANIFORK = Path(os.environ.get("MANIFORK", ROOT / "build/bin/manifork"))
REPEATS = 5

Result = dict[str, Any]
T = TypeVar("T")


@dataclass
class Run:
    """One run of the host."""

    result: Result
    process_seconds: float
    peak_megabytes: list[float]  # Of each rank.

    @property
    def solve_seconds(self) -> float:
        return float(self.result["seconds"]["solve"])


def generate(kind: str, path: Path, **options: object) -> None:
    words = [f"--{name}={value}" for name, value in options.items()]
    command = [str(MANIFORK), "generate", kind, *words, "--out", str(path)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def run_once(job: Path, ranks: int, arguments: Sequence[str]) -> Run:
    memory = job.with_suffix(".memory")
    memory.write_text("")
    launcher = (
        ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", str(ranks)] if ranks > 1 else []
    )
    meter = ["/usr/bin/time", "--format=%M", "--append", f"--output={memory}"]
    command = [*launcher, *meter, str(MANIFORK), "run", str(job), *arguments]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(done.stderr)
    peaks = [int(line) * 1024 / 1e6 for line in memory.read_text().split()]
    return Run(json.loads(done.stdout), seconds, peaks)


def run(
    job: Result, folder: Path, ranks: int = 1, arguments: Sequence[str] = (), repeats: int = REPEATS
) -> Run:
    """The fastest of several runs of a job."""
    path = folder / "job.json"
    path.write_text(json.dumps(job))
    runs = [run_once(path, ranks, arguments) for _ in range(repeats)]
    return min(runs, key=lambda one: float(one.result["seconds"]["total"]))


def best_of(work: Callable[[], T], repeats: int = REPEATS) -> tuple[float, T]:
    """The least time of several calls, and what the last returned."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        cells = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |", flush=True)
