"""Stopwatches."""

import statistics
import time
from collections.abc import Callable

Work = Callable[[], object]
# Slow work is repeated less often.
PATIENCE_MS = 4000


def timed(work: Work) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def median_ms(work: Work, times: int = 7) -> float:
    ms: list[float] = []
    while len(ms) < times and sum(ms) < PATIENCE_MS:
        ms.append(timed(work))
    return statistics.median(ms)


def show(what: str, ms: list[float]) -> None:
    print(f"{what:<48} median {statistics.median(ms):7.1f} ms, worst {max(ms):7.1f} ms", flush=True)
