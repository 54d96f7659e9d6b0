"""One pool of threads does all the parallel work, in pieces of a fixed size.

Libraries run on one thread inside it. So `n_jobs` bounds everything, and no sum
depends on the number of threads.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from numbers import Integral
from typing import Any, TypeVar, cast

import joblib
import numba
import scipy.linalg  # noqa: F401  (its BLAS must be loaded before it can be limited)
from numba.core import event
from threadpoolctl import threadpool_limits

from cellshap import progress
from cellshap.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_limit: ContextVar[int | None] = ContextVar("limit", default=None)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the wait, the first time that anything is compiled."""

    announced = False

    def on_start(self, _: Any) -> None:
        if not self.announced:
            self.announced = True
            progress.announce(
                "Compiling for this machine, once. It can take a minute or two."
            )

    def on_end(self, _: Any) -> None:
        pass


_announcer = _Announcer()


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function on first use, to run without the GIL, and cache the code."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # neither the package nor home can be written
        compiled.enable_caching()
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel that may add in another order than is written, so as to add in parallel."""
    return kernel(function, fastmath={"reassoc", "contract"})


def count() -> int:
    """The threads that may be used: by default, the CPUs granted to this process."""
    return int(_limit.get() or min(joblib.cpu_count(), numba.config.NUMBA_NUM_THREADS))


@contextmanager
def limit(n_jobs: int | None) -> Iterator[None]:
    """Use at most `n_jobs` threads in this block; None or -1 leaves the limit as it is."""
    if n_jobs is None or n_jobs == -1:
        n_jobs = count()
    elif not isinstance(n_jobs, Integral) or n_jobs < 1:
        raise InputError(f"`n_jobs` is {n_jobs!r}. Give a whole number, 1 or more.")
    token = _limit.set(int(n_jobs))
    try:
        with threadpool_limits(1), event.install_listener("numba:compile", _announcer):
            yield
    finally:
        _limit.reset(token)


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `map`, on the pool. Items are drawn on the calling thread, a few ahead."""
    workers = count()
    # A lone item runs here, where its own work may use the pool.
    if workers == 1 or (isinstance(items, Sized) and len(items) == 1):
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(workers, initializer=_limit.set, initargs=(1,))
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
