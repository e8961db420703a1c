"""One worker process."""

import subprocess
import sys

IGNORING_CHILDREN = """
import signal
from botkit.streams import workers
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
workers._SECONDS_BEFORE_FORKING = workers._SECONDS_BEFORE_SPAWNING = 0
print(sum(workers.in_parallel(abs, range(-9, 0), jobs=2)))
"""


def test_workers_end_cleanly_under_a_launcher_that_ignores_its_children():
    done = subprocess.run([sys.executable, "-c", IGNORING_CHILDREN], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, "45\n", "")
