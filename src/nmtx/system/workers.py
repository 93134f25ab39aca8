"""Spreading chunks of work over the cores, in order and in bounded memory."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from nmtx.system.cpu import usable_cores

if TYPE_CHECKING:
    from multiprocessing import Queue

T = TypeVar("T")
_CHUNKS_WORTH_PROCESSES = 4
_MOST_PROCESSES_ON_WINDOWS = 61  # ProcessPoolExecutor refuses more.


class Threads(Executor):
    """A thread pool that also works in a forked child, where the parent's threads no longer exist."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool, self._owner = ThreadPoolExecutor(count), os.getpid()

    def submit(self, work: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        if self._owner != os.getpid():
            self._pool, self._owner = ThreadPoolExecutor(self.count), os.getpid()
        return self._pool.submit(work, *arguments, **options)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._pool.shutdown(wait, cancel_futures=cancel_futures)


def workers(chunks: int) -> Executor:
    return ThreadPoolExecutor(usable_cores()) if chunks < _CHUNKS_WORTH_PROCESSES else processes(chunks)


def processes(most: int, setup: Callable[[], None] | None = None) -> Executor:
    """Each worker calls `setup` first."""
    from concurrent.futures import ProcessPoolExecutor  # Only now: it would add a tenth to a small job.

    from nmtx.system.spawning import WithoutMain

    if sys.platform == "win32":
        most = min(most, _MOST_PROCESSES_ON_WINDOWS)
    count, context, setups = min(usable_cores(), most), WithoutMain(), None
    if setup:  # As an argument, a large one would hold up each start until that worker had read it.
        setups = context.Queue()
        setups.cancel_join_thread()
        for _ in range(count):
            setups.put(setup)
    pool = ProcessPoolExecutor(count, context, initializer=_begin, initargs=(setups,))
    for _ in range(count if setup else 0):  # Workers start on demand, and each must take its copy.
        pool.submit(int)
    return pool


def in_order(pool: Executor, work: Callable[..., T], jobs: Iterable[tuple[Any, ...]], ahead: int = 0) -> Iterator[T]:
    """As `Executor.map`, but only a few jobs ahead of the reader."""
    pending: deque[Future[T]] = deque()
    ahead = ahead or 2 * usable_cores()
    for job in jobs:
        pending.append(pool.submit(work, *job))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _begin(setups: "Queue[Callable[[], None]] | None") -> None:
    _follow_parent()
    if setups:
        setups.get()()


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    import multiprocessing

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if parent := multiprocessing.parent_process():

        def watch() -> None:
            parent.join()
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()


def groups_of(numbers: Iterable[int], sizes: Sequence[int], enough: Callable[[int], float]) -> Iterator[list[int]]:
    """The numbers in their order. A group ends once its sizes reach `enough` of all that was left before it."""
    group, size, left = [], 0, sum(sizes)
    for number in numbers:
        group.append(number)
        if (size := size + sizes[number]) >= enough(left):
            yield group
            group, size, left = [], 0, left - size
    yield from filter(None, [group])
