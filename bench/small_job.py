"""The README's example as a whole process, beside starting Python and importing numpy."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import harness


def main(_folder: Path) -> None:
    commands = {
        "manifork": [str(harness.MANIFORK), "run", str(harness.ROOT / "examples/airports.json")],
        "python, import numpy": [sys.executable, "-c", "import numpy"],
    }
    times = {
        name: harness.best_of(partial(subprocess.run, words, check=True, capture_output=True), 20)[
            0
        ]
        for name, words in commands.items()
    }
    rows = [[name, seconds, seconds / times["manifork"]] for name, seconds in times.items()]
    harness.print_table("A small job", ["", "process, s", "ratio"], rows)
