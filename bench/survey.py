"""Times every feature on inputs that nothing was tuned to, beside the machine's bound.

A case's bound is the time of its passes over the data at the speed of memory, or of its arithmetic
at the speed of a matrix product, whichever is longer. MANIFORK_SURVEY selects cases by a regular
expression.
"""

import json
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

import harness

Job = harness.Result
NUMBERS = 24_000_000  # In a large input.


@dataclass
class Case:
    name: str
    job: Job
    flops_a_pass: float = 0
    arguments: Sequence[str] = ()
    ranks: int = 1
    environment: dict[str, str] = field(default_factory=dict)


@dataclass
class Machine:
    bytes_a_second: float
    flops_a_second: float

    @staticmethod
    def measure() -> "Machine":
        tall = np.ones((500_000, 100))
        square = np.ones((2000, 2000))
        reading, _ = harness.best_of(partial(np.dot, tall, tall[0]))
        multiplying, _ = harness.best_of(partial(np.dot, square, square), 3)
        return Machine(tall.nbytes / reading, 2 * 2000**3 / multiplying)


def generated(folder: Path, kind: str, **options: object) -> str:
    name = re.sub(r"\W+", "_", f"{kind} {options}") + ".npy"
    if not (folder / name).exists():
        harness.generate(kind, folder / name, **options)
    return name


def centre(manifold: object, file: str, loss: object = "frechet", **keys: object) -> Job:
    return {"manifold": manifold, "loss": loss, "data": {"path": file}, **keys}


def vector_cases(folder: Path) -> Iterator[Case]:
    extrinsic = {"name": "frechet", "distance": "extrinsic"}
    for width in (3, 37, 3001):
        file = generated(folder, "projected_normal", rows=NUMBERS // width, dim=width, sd=0.5)
        for manifold in ("sphere", "euclidean"):
            for name, loss in (("mean", "frechet"), ("extrinsic", extrinsic), ("median", "median")):
                yield Case(f"{manifold} {width} {name}", centre(manifold, file, loss))
        rank = min(width - 1, 6)
        job = centre({"name": "grassmann", "rank": rank}, file, "pca")
        yield Case(f"pca {width}", job, 4 * NUMBERS * rank)

    file = generated(folder, "projected_normal", rows=NUMBERS // 37, dim=37, sd=0.5)
    mean = centre("sphere", file)
    for strategy in ("allreduce", "naive", "consensus"):
        yield Case(f"sphere 37 {strategy}", mean | {"strategy": strategy, "shards": 4})
    yield Case("sphere 37 huber", mean | {"loss": {"name": "huber", "delta": 0.4}})
    yield Case("sphere 37 2,000 shards", mean | {"shards": 2000})
    yield Case("sphere 37 uncertainty", mean | {"uncertainty": {}})
    yield Case("sphere 37 1 thread", mean, arguments=["--threads", "1"])
    yield Case("sphere 37 2 ranks", mean, ranks=2)
    for level in ("baseline", "x86-64-v3"):
        yield Case(f"sphere 37 {level}", mean, environment={"MANIFORK_CPU_LEVEL": level})
    points = np.load(folder / file)
    np.save(folder / "floats.npy", points.astype(np.float32))
    yield Case("sphere 37 float32", centre("sphere", "floats.npy"))
    np.save(folder / "weighted.npy", np.c_[points, 1 + np.arange(len(points)) % 3])
    yield Case("sphere 37 weights", mean | {"data": {"path": "weighted.npy", "weights": 37}})
    np.save(folder / "groups.npy", np.c_[points, np.arange(len(points)) % 100_000])
    yield Case("sphere 37 10^5 groups", mean | {"data": {"path": "groups.npy", "group_by": 37}})


def matrix_cases(folder: Path) -> Iterator[Case]:
    # The arithmetic of a row is that of its products and one small decomposition, about 13 n^3.
    spaces: list[tuple[Job, Job, int, int]] = [
        ({"name": "spd"}, {"dim": 6}, 200_000, 13 * 6**3),
        ({"name": "spd"}, {"dim": 37}, 3000, 13 * 37**3),
        ({"name": "spd", "metric": "bures"}, {"dim": 6}, 200_000, 13 * 6**3),
        ({"name": "spd", "metric": "log_euclidean"}, {"dim": 6}, 200_000, 0),
        ({"name": "rotations"}, {"dim": 3}, 2_000_000, 0),
        ({"name": "rotations"}, {"dim": 6}, 50_000, 25 * 6**3),
        ({"name": "hyperbolic"}, {"dim": 37}, 500_000, 0),
        ({"name": "kendall", "dim": 2}, {"dim": 2, "landmarks": 37}, 300_000, 0),
        ({"name": "grassmann"}, {"dim": 37, "rank": 3}, 100_000, 10 * 37 * 9),
        ({"name": "stiefel"}, {"dim": 37, "rank": 3}, 20_000, 100 * 6**3),
    ]
    for manifold, options, rows, flops in spaces:
        file = generated(folder, f"{manifold['name']}_normal", rows=rows, **options)
        name = " ".join(str(value) for value in (manifold | options).values())
        for loss in ("frechet", "median"):
            yield Case(f"{name} {loss}", centre(manifold, file, loss), rows * flops)


def model_cases(folder: Path) -> Iterator[Case]:
    file = generated(folder, "ratings", rows=3_000_000, users=100_000, items=3001)
    for rank, shards in ((3, 1), (10, 1), (10, 4), (10, 2000), (37, 1)):
        loss = {"name": "matrix_completion", "lambda": 5}
        job = centre({"rank": rank}, file, loss, shards=shards)
        yield Case(f"ratings rank {rank}, {shards} shards", job, 3e6 * (rank + 1) * (rank + 5) / 2)
    file = generated(folder, "decaying_spectrum", rows=NUMBERS // 38, dim=38)
    for strategy in ("ilea", "consensus"):
        job = {"loss": "regression", "strategy": strategy, "data": {"path": file}, "shards": 4}
        yield Case(f"regression 37 {strategy}", job)


def time_case(case: Case, folder: Path, machine: Machine) -> list[object]:
    os.environ.update(case.environment)
    run = harness.run(case.job, folder, case.ranks, case.arguments, repeats=2)
    for name in case.environment:
        del os.environ[name]
    # One to check the rows, and one for each evaluation; a one-round method needs four of its own.
    passes = 1 + (sum("loss" in record for record in run.result["history"]) or 4)
    size = (folder / case.job["data"]["path"]).stat().st_size
    bound = passes * max(size / machine.bytes_a_second, case.flops_a_pass / machine.flops_a_second)
    seconds = run.solve_seconds
    return [case.name, seconds, bound, seconds / bound, run.result["rounds"], run.process_seconds]


def time_commands(folder: Path) -> Iterator[list[object]]:
    points = generated(folder, "projected_normal", rows=200_000, dim=37)
    job = centre("sphere", points, compare={"strategies": ["ilea", "naive"], "shards": [1, 4]})
    (folder / "commands.json").write_text(json.dumps(job))
    for command in (
        "generate projected_normal --rows 200000 --dim 37 --out made.npy",
        "generate projected_normal --rows 200000 --dim 37 --out made.csv",
        "run commands.json --set data.path=made.csv",
        "run commands.json --out saved",
        f"predict saved {points}",
        "compare commands.json",
        "check",
    ):
        words = [str(harness.MANIFORK), *command.split()]
        call = partial(subprocess.run, words, cwd=folder, check=True, capture_output=True)
        yield [command.replace(points, "points.npy"), harness.best_of(call, 1)[0]]


def main(folder: Path) -> None:
    wanted = re.compile(os.environ.get("MANIFORK_SURVEY", ""))
    machine = Machine.measure()
    rows = [
        time_case(case, folder, machine)
        for cases in (vector_cases, matrix_cases, model_cases)
        for case in cases(folder)
        if wanted.search(case.name)
    ]
    harness.print_table(
        f"Survey: {machine.bytes_a_second / 1e9:.0f} GB/s, "
        f"{machine.flops_a_second / 1e9:.0f} GFLOP/s",
        ["", "solve, s", "bound, s", "gap", "rounds", "process, s"],
        sorted(rows, key=lambda row: -float(str(row[3]))),
    )
    if wanted.search("commands"):
        harness.print_table("Commands", ["", "process, s"], list(time_commands(folder)))
