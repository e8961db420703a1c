"""Times a command: wall time, CPU time and peak memory. Every benchmark measures through this module."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

BOTKIT = str(Path(sys.executable).with_name("botkit"))

_SECONDS_BETWEEN_SAMPLES = 0.2


class Measure(NamedTuple):
    wall_seconds: float
    # User and system time of the command and of all that it started.
    cpu_seconds: float
    # Resident memory of all those processes together. A page that several share counts once.
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.wall_seconds:.1f} s wall, {self.cpu_seconds:.1f} s CPU, {self.peak_mb:,.0f} MB"


def _resident(processes: Sequence[psutil.Process]) -> int:
    """Shares of pages leave out the libraries that other programs have loaded too, so the largest whole may be more."""
    shares = largest = 0
    for process in processes:
        with suppress(psutil.Error):
            memory = process.memory_full_info()
            shares, largest = shares + getattr(memory, "pss", memory.rss), max(largest, memory.rss)
    return max(shares, largest)


def _most_resident(pid: int, ended: threading.Event) -> int:
    most, pause = 0, 0.01
    with suppress(psutil.Error):
        leader = psutil.Process(pid)
        while not ended.wait(pause):
            most = max(most, _resident([leader, *leader.children(recursive=True)]))
            pause = min(2 * pause, _SECONDS_BETWEEN_SAMPLES)
    return most


def measure(command: str | Sequence[str | Path], output: str | Path = os.devnull) -> Measure:
    """Run a list of arguments, or a bash pipeline with this environment's `botkit`, and send stdout to `output`."""
    arguments = ["bash", "-o", "pipefail", "-c", command] if isinstance(command, str) else list(map(str, command))
    environment = {**os.environ, "PATH": f"{Path(BOTKIT).parent}{os.pathsep}{os.environ['PATH']}"}
    ended = threading.Event()
    with Path(output).open("wb") as stdout, ThreadPoolExecutor(1) as sampler:
        start = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=stdout, env=environment, start_new_session=True)
        try:
            sampled = sampler.submit(_most_resident, process.pid, ended)
            _, status, usage = os.wait4(process.pid, 0)
            wall_seconds = time.perf_counter() - start
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise
        finally:
            ended.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    # The system knows the largest process's exact peak, which samples may miss, but never puts it below this one's.
    largest = usage.ru_maxrss if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss else 0
    peak = max(sampled.result(), largest * (1 if sys.platform == "darwin" else 1024))
    return Measure(wall_seconds, usage.ru_utime + usage.ru_stime, peak / 1e6)
