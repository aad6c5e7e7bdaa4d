"""Times manifork and its peers side by side, and prints the comparison."""

import json
import math
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
MANIFORK = Path(os.environ.get("MANIFORK", ROOT / "build/bin/manifork"))
REPEATS = 5
LONGEST_RUN_SECONDS = 300

Array = NDArray[np.float64]
Result = dict[str, Any]
T = TypeVar("T")


class RunError(Exception):
    """A command that did not finish, with its exit status and its last words."""


@dataclass
class Run:
    """One run of the host."""

    result: Result
    process_seconds: float
    peak_megabytes: list[float]  # Of each rank.

    @property
    def solve_seconds(self) -> float:
        return float(self.result["seconds"]["solve"])


def call(*words: object, output: Path | None = None, under: Sequence[str] = ()) -> str:
    """What a command prints, unless that goes to the file `output`. `under` launches it."""
    command = [*under, "timeout", "--foreground", str(LONGEST_RUN_SECONDS), *map(str, words)]
    with output.open("w") if output else nullcontext(subprocess.PIPE) as stdout:
        done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise RunError(f"exit status {done.returncode}: {done.stderr.strip()}")
    return done.stdout or ""


def build(project: str, folder: Path) -> None:
    """Builds a CMake project of bench/ against the manifork that is being timed."""
    prefix = f"-DCMAKE_PREFIX_PATH={MANIFORK.parent.parent}"
    call(
        "cmake", "-S", ROOT / "bench" / project, "-B", folder, prefix, "-DCMAKE_BUILD_TYPE=Release"
    )
    call("cmake", "--build", folder)


def generate(kind: str, path: Path, **options: object) -> None:
    words = [f"--{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in options.items()]
    call(MANIFORK, "generate", kind, *words, "--out", path)


def run_once(job: Path, ranks: int, arguments: Sequence[str]) -> Run:
    memory = job.with_suffix(".memory")
    memory.write_text("")
    launcher = (
        ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", str(ranks)] if ranks > 1 else []
    )
    meter = ["/usr/bin/time", "--format=%M", "--append", f"--output={memory}"]
    seconds, printed = best_of(
        partial(call, MANIFORK, "run", job, *arguments, under=launcher + meter), 1
    )
    peaks = [int(line) * 1024 / 1e6 for line in memory.read_text().split()]
    return Run(json.loads(printed), seconds, peaks)


def run(
    job: Result, folder: Path, ranks: int = 1, arguments: Sequence[str] = (), repeats: int = REPEATS
) -> Run:
    """The fastest of several runs of a job."""
    path = folder / "job.json"
    path.write_text(json.dumps(job))
    runs = [run_once(path, ranks, arguments) for _ in range(repeats)]
    return min(runs, key=lambda one: float(one.result["seconds"]["total"]))


def best_of(
    work: Callable[[], T], repeats: int = REPEATS, patience: float = math.inf
) -> tuple[float, T]:
    """The least time of several calls, and what the last returned. It stops after `patience` s."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
        if sum(times) > patience:
            break
    return min(times), answer


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        cells = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |", flush=True)
