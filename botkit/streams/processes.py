"""One worker process: how it starts, how it is asked, and how it ends with its parent.

multiprocessing is not used. Where it cannot fork it runs the user's script again, and its pools hang or leave
orphans when a process is killed.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NoReturn, cast

from botkit.errors import BotkitError
from botkit.streams.answers import Answer, answer

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve_stdin; serve_stdin()"
_SECONDS_BETWEEN_LOOKS = 0.2
_STOPS = {signal.SIGINT, signal.SIGTERM}


def can_fork() -> bool:
    """Only on Linux, and while no other thread could hold a lock. pyarrow's allocator has one that allows for forks."""
    try:
        threads = [name.read_text().strip() for name in Path("/proc/self/task").glob("*/comm")]
    except OSError:
        return False
    return len(threads) - threads.count("jemalloc_bg_thd") == 1


@contextmanager
def stops_held() -> Iterator[None]:
    """Start workers in here. Python drops what a signal raises in a fork's hooks, and the work would go on."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _Fork:
    """As much of Popen as a worker needs, for a copy of this process."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        (asked, ask), (hear, say), parent = os.pipe(), os.pipe(), os.getpid()
        self._pid = os.fork()
        self._ended = False
        if not self._pid:
            try:
                # The parent's garbage may hold its files, and collecting would copy every page.
                gc.freeze()
                _serve(work, os.fdopen(asked, "rb"), os.fdopen(say, "wb"), parent)
            finally:
                os._exit(1)
        os.close(asked)
        os.close(say)
        self.stdin, self.stdout = os.fdopen(ask, "wb"), os.fdopen(hear, "rb")

    def kill(self) -> None:
        if not self._ended:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)

    def wait(self) -> None:
        # Under a launcher that ignores SIGCHLD, the system has already cleared the process away.
        with suppress(ChildProcessError):
            os.waitpid(self._pid, 0)
        self._ended = True


class Worker:
    """Does `work` for one item at a time. A fork shares what this process has loaded; otherwise `work` is pickled."""

    def __init__(self, work: Callable[[Any], Any], fork: bool) -> None:
        self._unsent = b"" if fork else pickle.dumps((work, os.getpid()))
        self._process = _Fork(work) if fork else _new_python()
        self._requests, self._replies = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)

    def ask(self, item: object) -> Answer[Any]:
        try:
            self._requests.write(self._unsent)
            self._unsent = b""
            _send(item, self._requests)
            return cast(Answer[Any], pickle.load(self._replies))
        except (EOFError, OSError, pickle.UnpicklingError):
            raise BotkitError(
                "a worker process was killed, perhaps for lack of memory. Run again with fewer --jobs"
            ) from None

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        """Once it is killed, and no thread is asking it."""
        self._process.wait()
        self._replies.close()
        with suppress(OSError):
            self._requests.close()


def _new_python() -> "subprocess.Popen[bytes]":
    # In a session of its own, Ctrl-C reaches only the parent. -P keeps the working folder's files from being imported.
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _START, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ONE_THREAD,
        start_new_session=True,
    )


def _send(value: object, file: IO[bytes]) -> None:
    pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
    file.flush()


def serve_stdin() -> NoReturn:
    try:
        replies = os.fdopen(os.dup(1), "wb")
        work, parent = pickle.load(sys.stdin.buffer)
        _serve(work, sys.stdin.buffer, replies, parent)
    finally:
        os._exit(1)


def _serve(work: Callable[[Any], Any], requests: IO[bytes], replies: IO[bytes], parent: int) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # The next command must see its input end when the parent ends, and no library may print into it.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    use_one_thread()
    # Windows holds no signals, and a launcher may stand between the two. There a worker ends when its requests do.
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    while True:
        _send(answer(work, pickle.load(requests)), replies)


def use_one_thread() -> None:
    """In the numerical libraries that are loaded, and in those that will be."""
    os.environ.update(_ONE_THREAD)
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(1)


def _end_with(parent: int) -> NoReturn:
    while os.getppid() == parent:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    os._exit(1)
