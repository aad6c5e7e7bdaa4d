"""What a case is: a job, a way to time it, its peers, and the work that it cannot avoid."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import harness
from harness import Array, Result, T
from survey.inputs import Inputs, shape_of
from survey.machine import CORES, Work


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """The best of three calls, or of fewer slow ones."""
    return harness.best_of(work, 3, patience=0.6)


@dataclass
class Timing:
    seconds: float  # Of the part that the peer does too.
    run: harness.Run


@dataclass
class Peer:
    name: str
    # Its seconds and its answer. It may take sizes and settings from manifork's result.
    solve: Callable[[Result], tuple[float, Array]]
    known: dict[int, tuple[float, Array]] = field(default_factory=dict)

    @classmethod
    def on(cls, name: str, path: Path, program: Callable[[Array], Array]) -> "Peer":
        """A program that starts with the file's rows in memory."""
        return cls(name, lambda _: timed(partial(program, np.load(path))))

    def measure(self, result: Result, threads: int) -> tuple[float, Array]:
        if threads not in self.known:
            with threadpool_limits(threads):
                self.known[threads] = self.solve(result)
        return self.known[threads]


def estimate(result: Result) -> Array:
    return np.array(result["estimate"])


def largest_difference(ours: Array, theirs: Array) -> float:
    """As a share of the answer's largest entry."""
    return float(np.abs(ours.ravel() - theirs.ravel()).max() / np.abs(theirs).max())


def span_difference(ours: Array, theirs: Array) -> float:
    """Between matrices that stand for the same point when their columns are rotated."""
    left, _, right = np.linalg.svd(ours.T @ theirs)
    return largest_difference(ours @ left @ right, theirs)


def command_line(case: "Case", folder: Path, part: str = "solve", *words: str) -> Timing:
    arguments = [f"--threads={case.threads // case.ranks}", *words]
    run = harness.run(case.job, folder, case.ranks, arguments, repeats=1)
    return Timing(run.result["seconds"][part], run)


@cache
def driver(folder: Path) -> Path:
    harness.build("library_driver", folder / "driver")
    return folder / "driver/library_driver"


def library(case: "Case", folder: Path) -> Timing:
    """The whole call of run_job, on an array in memory if the data are doubles."""
    data = dict(case.job["data"])
    array: list[object] = []
    if np.load(data["path"], mmap_mode="r").dtype == np.float64:
        array = [data["path"], *shape_of(data.pop("path"))]
    words = [driver(folder), json.dumps(case.job | {"data": data}), *array]
    process_seconds, printed = harness.best_of(partial(harness.call, *words), 1)
    seconds, _, result = printed.partition("\n")
    return Timing(float(seconds), harness.Run(json.loads(result), process_seconds, []))


@dataclass
class Case:
    job: Result
    work: Callable[[Result], Work] | None
    peers: Sequence[Peer] = ()
    peer_share: float = 1  # Slow peers get this share of the rows, and their time is scaled up.
    answer: Callable[[Result], Array] = estimate
    difference: Callable[[Array, Array], float] | None = largest_difference
    tolerance: float = 1e-5
    clock: Callable[["Case", Path], Timing] = command_line
    threads: int = CORES  # Of all ranks together.
    ranks: int = 1
    level: str = ""


Recipe = Callable[[Inputs], Case]


def job_on(path: Path, loss: object, **keys: object) -> Result:
    return {"loss": loss, "data": {"path": str(path)}, **keys}


def varied(recipe: Recipe, keys: Result | None = None, **fields: Any) -> Recipe:  # noqa: ANN401
    """The same problem and peers, with other keys in the job or other fields in the case."""

    def vary(inputs: Inputs) -> Case:
        case = recipe(inputs)
        return replace(case, job=case.job | (keys or {}), **fields)

    return vary


def passes(path: Path, flops: float, most: int) -> Callable[[Result], Work]:
    """A read for each round, and `flops` in all but the first, which finds a start.

    Rounds beyond `most` are the solver's own doing, and earn it nothing. A one-shot strategy makes
    its passes within a round, and is allowed `most`.
    """
    size = path.stat().st_size

    def work(result: Result) -> Work:
        count = min(result["rounds"], most) if result["status"] == "converged" else most
        return Work(count * size, max(1, count - 1) * flops)

    return work
