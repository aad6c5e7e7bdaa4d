"""Open MPI over TCP among 4 hosts with 0 and 20 ms of delay, and a cost model for such runs."""

import json
import math
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import harness
import testbed
from harness import Result

HOSTS = 4
STRATEGIES = ("ilea", "allreduce")
RIDES_ALONG = 251 * 8  # The bytes that fit in the status exchange that opens every collective.
BANDWIDTH = 125e6  # Bytes a second: 1 Gbit/s. These messages are too short for it to matter.

# The generator and its options, then the job.
PROBLEMS: dict[str, tuple[str, dict[str, object], Result]] = {
    "PCA": (
        "decaying_spectrum",
        {"rows": 400_000, "dim": 100, "decay": 2},
        {"loss": "pca", "manifold": {"rank": 5}},
    ),
    "logistic": (
        "regression",
        {"rows": 200_000, "features": 20, "family": "logistic", "scale_ratio": 100},
        {"loss": {"name": "regression", "family": "logistic"}},
    ),
}


@dataclass
class Cost:
    """What a run without a network tells of one with it."""

    pass_seconds: float  # A round's arithmetic, on average.
    messages: list[list[float]]  # For each round, the bytes of each of its collectives.

    @classmethod
    def of(cls, result: Result) -> "Cost":
        history = result["history"]
        messages = []
        for record in history:
            # ilea answers each evaluation but the last with one shard's step.
            steps = result["job"]["strategy"]["name"] == "ilea" and "loss" in record
            answered = steps and record is not history[-1]
            size = record["bytes"] / (result["shards"] + answered)
            messages.append([size] * (1 + answered))
        return cls(result["seconds"]["solve"] / len(history), messages)

    def seconds(self, ranks: int, latency: float) -> float:
        hops = math.ceil(math.log2(ranks))
        network = sum(
            hops * (latency * (1 if size <= RIDES_ALONG else 2) + size / BANDWIDTH)
            for sizes in self.messages
            for size in sizes
        )
        return len(self.messages) * self.pass_seconds + network


def share_out(folder: Path) -> None:
    for name, (generator, options, _) in PROBLEMS.items():
        whole = folder / f"{name}.npy"
        harness.generate(generator, whole, **options)
        for index, rows in enumerate(np.array_split(np.load(whole), HOSTS)):
            (folder / f"host{index}").mkdir(exist_ok=True)
            np.save(folder / f"host{index}" / f"{name}{index}.npy", rows)


def run_alone(folder: Path, name: str, **keys: object) -> Result:
    job = {**PROBLEMS[name][2], "data": {"path": f"{name}.npy"}, "shards": HOSTS, **keys}
    return harness.run(job, folder, repeats=3).result


def run_on(bed: testbed.Testbed, name: str, **keys: object) -> Result:
    path = bed.folder / "hosts.json"
    data = {"path": f"data/{name}{{rank}}.npy"}
    path.write_text(json.dumps({**PROBLEMS[name][2], "data": data, **keys}))
    result: Result = json.loads(
        bed.mpirun([str(harness.MANIFORK), "run", str(path), "--threads=1"])
    )
    return result


def error(result: Result, exact: Result) -> float:
    """The sine of the largest angle between subspaces, or else the relative error."""
    found, wanted = np.array(result["estimate"]), np.array(exact["estimate"])
    if found.ndim == 2:
        return float(np.linalg.norm(found - wanted @ (wanted.T @ found), 2))
    return float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted))


def time_hosts(folder: Path, costs: dict[tuple[str, str], Cost]) -> None:
    exact = {name: run_alone(folder, name, stop={"tolerance": 1e-11}) for name in PROBLEMS}
    for delay_ms in (0, 20):
        rows: list[list[object]] = []
        with testbed.hosts(folder, HOSTS, delay_ms) as bed:
            round_trip = bed.round_trip_seconds()
            for name in PROBLEMS:
                results = [run_on(bed, name, strategy=strategy) for strategy in STRATEGIES]
                for strategy, result in zip(STRATEGIES, results, strict=True):
                    seconds = result["seconds"]["solve"]
                    rows.append(
                        [
                            *(name, strategy, result["rounds"], result["bytes"]),
                            error(result, exact[name]),
                            seconds,
                            costs[name, strategy].seconds(HOSTS, round_trip / 2),
                            seconds / results[0]["seconds"]["solve"],
                        ]
                    )
        harness.print_table(
            f"{HOSTS} hosts, {delay_ms} ms added each way; a ping takes {1000 * round_trip:.3g} ms",
            ["problem", "strategy", "rounds", "bytes", "error", "solve, s", "model, s", "ratio"],
            rows,
        )


def measure_traffic(folder: Path) -> None:
    rows = []
    with testbed.hosts(folder, HOSTS, 0) as bed:
        for strategy in ("ilea", "allreduce", "consensus", "naive"):
            row: list[object] = [strategy]
            for shards in (HOSTS, 100 * HOSTS):
                before = np.array(bed.bytes_received())
                result = run_on(bed, "logistic", strategy=strategy, shards=shards)
                row += [result["rounds"], int(max(bed.bytes_received() - before)) // 1000]
            rows.append(row)
    harness.print_table(
        "The most kB that a host received, launching included (logistic)",
        ["strategy", "rounds, 4 shards", "kB", "rounds, 400 shards", "kB"],
        rows,
    )


def main(folder: Path) -> None:
    missing = [
        tool for tool in ("ip", "ping", "vde_switch", "wirefilter") if not shutil.which(tool)
    ]
    # In a container, root may lack the right to make namespaces.
    if os.geteuid() != 0 or missing or subprocess.run(["unshare", "--net", "true"]).returncode:
        print(
            "\nnetwork: skipped; it needs root, network namespaces, and the packages iproute2,",
            "iputils-ping, vde-switch and vde-wirefilter",
        )
        return
    share_out(folder)
    costs = {
        (name, strategy): Cost.of(run_alone(folder, name, strategy=strategy))
        for name in PROBLEMS
        for strategy in STRATEGIES
    }
    time_hosts(folder, costs)
    measure_traffic(folder)
    latencies = (2e-6, 1e-4, 0.02)
    harness.print_table(
        "Estimated solve seconds on 1,000 ranks, each with as many rows as a host had",
        ["problem", "strategy", "pass, ms", *(f"{1000 * latency:g} ms" for latency in latencies)],
        [
            [
                *key,
                1000 * cost.pass_seconds,
                *(cost.seconds(1000, latency) for latency in latencies),
            ]
            for key, cost in costs.items()
        ],
    )
