"""Runs jobs in forked copies of the program, several at once.

A compiler that prints, hangs or aborts there does no harm, and neither does a hook of the program's
that changes its arguments. A copy cannot use the GPU.
"""

import contextlib
import gc
import json
import os
import signal
import tempfile
import warnings
from collections.abc import Callable, Sequence
from typing import IO, Any, NoReturn

from ..errors import reason

JOB_SECONDS = 120
MAX_CHILDREN = 16

# What a job returns must be JSON, and no string: that is the reason for a failure.
Job = Callable[[], dict[str, Any]]
Result = dict[str, Any] | str


def _work(jobs: Sequence[Job], results: IO[str]) -> NoReturn:
    try:
        gc.disable()  # the program's finalizers must not run twice
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
            os.dup2(nowhere.fileno(), 2)
            with contextlib.redirect_stdout(nowhere), contextlib.redirect_stderr(nowhere):
                for job in jobs:
                    signal.alarm(JOB_SECONDS)
                    try:
                        line = json.dumps(job())
                    except Exception as error:
                        line = json.dumps(reason(error))
                    print(line, file=results, flush=True)
    finally:
        os._exit(0)


def _start(jobs: Sequence[Job], results: IO[str]) -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about the program's threads
        pid = os.fork()
    if pid == 0:
        _work(jobs, results)
    return pid


def _finish(pid: int, results: IO[str]) -> list[Result]:
    with contextlib.suppress(ChildProcessError):  # the program may reap all of its children
        os.waitpid(pid, 0)
    results.seek(0)
    return [json.loads(line) for line in results if line.endswith("\n")]


def run(jobs: Sequence[Job]) -> list[Result]:
    """A result for each job."""
    done: dict[int, Result] = {}
    width = min(len(os.sched_getaffinity(0)), MAX_CHILDREN)
    while waiting := [i for i in range(len(jobs)) if i not in done]:
        shares = [waiting[first::width] for first in range(min(width, len(waiting)))]
        with contextlib.ExitStack() as stack:
            files = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in shares]
            pids = [_start([jobs[i] for i in s], f) for s, f in zip(shares, files, strict=True)]
            for share, pid, file in zip(shares, pids, files, strict=True):
                # If the child ended early, then the job after its last result is to blame.
                ended = f"the compiler crashed, or took more than {JOB_SECONDS} s"
                done.update(zip(share, [*_finish(pid, file), ended], strict=False))
    return [done[i] for i in range(len(jobs))]
