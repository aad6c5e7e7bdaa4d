"""Runs a case and its peers, and judges it against the mark."""

import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from survey.case import Case, Recipe, Timing, timed
from survey.inputs import Inputs

LEAD_OVER_PEER, REACH_OF_BOUND = 2, 2.5
HEADER = [
    "case",
    "time, s",
    "process, s",
    "peer",
    "peer, s",
    "lead",
    "bound, s",
    "over bound",
    "gap",
    "mark",
]


@dataclass
class Row:
    name: str
    timing: Timing
    bound: float | None
    peer: str = ""
    peer_seconds: float | None = None
    fault: str = ""

    @property
    def gap(self) -> float:
        """How many times faster it must be to meet the mark. At most 1 meets it."""
        enough = max((self.peer_seconds or 0) / LEAD_OVER_PEER, (self.bound or 0) * REACH_OF_BOUND)
        return self.timing.seconds / enough if enough else 0

    def cells(self) -> list[object]:
        seconds = self.timing.seconds
        verdict = "**differs**" if self.fault else "**missed**" if self.gap > 1 else "met"
        return [
            *(self.name, rounded(seconds), rounded(self.timing.run.process_seconds), self.peer),
            *(
                map(rounded, (self.peer_seconds, self.peer_seconds / seconds))
                if self.peer_seconds
                else ("", "")
            ),
            *(map(rounded, (self.bound, seconds / self.bound)) if self.bound else ("", "")),
            *((rounded(self.gap), verdict) if self.gap else ("", "")),
        ]


def rounded(value: float) -> str:
    """To two digits, with no exponent."""
    return f"{value:.{max(0, 1 - math.floor(math.log10(value)))}f}"


def best_timing(case: Case, folder: Path) -> Timing:
    timings: list[Timing] = []
    with patch.dict(os.environ, {"MANIFORK_CPU_LEVEL": case.level} if case.level else {}):
        timed(lambda: timings.append(case.clock(case, folder)))
    return min(timings, key=lambda timing: timing.seconds)


def measure(name: str, recipe: Recipe, inputs: Inputs) -> Row:
    case = recipe(inputs)
    timing = best_timing(case, inputs.folder)
    result = timing.run.result
    row = Row(
        name, timing, case.work(result).seconds(case.threads, case.level) if case.work else None
    )
    share, mark = 1.0, ""
    if case.peer_share < 1:
        case = recipe(inputs.scaled(case.peer_share))
        result = case.clock(case, inputs.folder).run.result
        share, mark = result["rows"] / timing.run.result["rows"], " †"
    differences = []
    for peer in case.peers:
        seconds, answer = peer.measure(result, case.threads)
        if seconds / share < (row.peer_seconds or math.inf):
            row.peer, row.peer_seconds = peer.name + mark, seconds / share
        if case.difference:
            differences.append(case.difference(case.answer(result), answer))
            if not differences[-1] <= case.tolerance:
                row.fault = f"differs from {peer.name} by {differences[-1]:.1e}"
    log(row, f"rounds {timing.run.result.get('rounds')}", *(f"{one:.0e}" for one in differences))
    return row


def log(row: Row, *more: object) -> None:
    print(*row.cells(), *more, sep=" | ", file=sys.stderr, flush=True)
