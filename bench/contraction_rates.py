"""Szabó and van Zanten's table: how risk and spread shrink with n, on sqrt(n) shards."""

import json
import subprocess
from pathlib import Path

import numpy as np

import harness
from harness import Result

SIZES = (10**3, 10**4, 10**5, 10**6, 10**7)
TRIALS = 20


def summary(size: int) -> list[Result]:
    job = harness.ROOT / "examples/slides/methods.json"
    settings = {"data.generate.n": size, "data.generate.rows": round(size**0.5)}
    command = [str(harness.MANIFORK), "compare", str(job), f"--set=compare.trials={TRIALS}"]
    command += [f"--set={key}={value}" for key, value in settings.items()]
    done = subprocess.run(command, check=True, capture_output=True)
    return list(json.loads(done.stdout)["summary"])


def exponent(rows: tuple[Result, ...], metric: str) -> str:
    values = [row["metrics"][metric] for row in rows]
    return f"{np.polyfit(np.log(SIZES), np.log(values), 1)[0]:.2f}"


def main(_folder: Path) -> None:
    harness.print_table(
        "Exponents of n (the minimax one is -0.67), and coverage over all sizes",
        ["method", "risk", "spread", "coverage"],
        [
            [
                rows[0]["strategy"],
                exponent(rows, "squared_error"),
                exponent(rows, "spread"),
                float(np.mean([row["coverage"] for row in rows])),
            ]
            for rows in zip(*(summary(size) for size in SIZES), strict=True)
        ],
    )
