"""Timing a whole command, as a user would meet it."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # peak resident memory

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def nlclean(*words: object, checkout: Path | None = None, cores: int = 0) -> Cost:
    """`checkout` is another version's code, to run in place of this one's. `cores` needs Linux."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "cleanlab_cs", *map(str, words)]
    if cores:
        allowed = sorted(os.sched_getaffinity(0))[:cores]
        command = ["taskset", "-c", ",".join(map(str, allowed)), *command]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=checkout)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"nlclean {words} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - started, usage.ru_maxrss * unit / 1e9)
