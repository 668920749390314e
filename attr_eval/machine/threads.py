"""Keeps threads working ahead of a consumer, with a bound on what waits in memory."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def map_in_threads[Item, Result](
    work: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    threads: int = 0,
    depth: int = 0,
    start_thread: Callable[[], object] | None = None,
) -> Generator[Result]:
    """Like `map`, with up to `depth` results made before they are asked for.

    By default there is a thread for each core, and a depth of four for each thread.
    """
    threads = threads or usable_cores()
    pool = ThreadPoolExecutor(threads, initializer=start_thread)
    try:
        yield from pool.map(work, items, buffersize=depth or 4 * threads)
    finally:
        pool.shutdown(cancel_futures=True)
