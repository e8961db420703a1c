"""Times a command: wall time, CPU time and peak memory. Every benchmark measures through this module."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

BOTKIT = str(Path(sys.executable).with_name("botkit"))


class Measure(NamedTuple):
    wall_seconds: float
    # User and system time of the command and of all that it started.
    cpu_seconds: float
    # Resident memory of its largest process.
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.wall_seconds:.1f} s wall, {self.cpu_seconds:.1f} s CPU, {self.peak_mb:,.0f} MB"


def measure(command: str | Sequence[str | Path], output: str | Path = os.devnull) -> Measure:
    """Run a list of arguments, or a bash pipeline with this environment's `botkit`, and send stdout to `output`.

    Linux never reports a child's peak below the size of its parent, so call this before loading anything large.
    """
    arguments = ["bash", "-o", "pipefail", "-c", command] if isinstance(command, str) else list(map(str, command))
    environment = {**os.environ, "PATH": f"{Path(BOTKIT).parent}{os.pathsep}{os.environ['PATH']}"}
    with Path(output).open("wb") as stdout:
        start = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=stdout, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Measure(wall_seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * bytes_per_unit / 1e6)
