"""Progress reporting: a bar on a terminal, and a periodic log line otherwise."""

import logging
import sys
import time
from threading import Event, Thread
from typing import Self

from tqdm import tqdm

log = logging.getLogger(__name__)
_LOG_INTERVAL_SECONDS = 30


class Progress:
    """A context manager that reports a job's progress on stderr.

    Args:
        title: the prefix of the bar or log line.
        total: the sum of the amounts that `advance` will receive.
    """

    def __init__(self, title: str, total: int) -> None:
        self._title, self._total, self._completed = title, max(total, 1), 0
        self._status, self._start_time, self._closed = "0 rows", time.monotonic(), Event()
        self._bar = tqdm(
            desc=title,
            total=self._total,
            bar_format="{l_bar}{bar}| {remaining} left{postfix}",
            leave=False,
            disable=None,
            smoothing=0.05,
        )

    def __enter__(self) -> Self:
        if not sys.stderr.isatty():
            Thread(target=self._log_periodically, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._bar.close()

    def advance(self, amount: int, status: str) -> None:
        """Add `amount` to the completed work, and show `status` beside it."""
        self._completed, self._status = self._completed + amount, status
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update(amount)

    def _log_periodically(self) -> None:
        """Log on a timer rather than in `advance`, so that a stalled job shows in the log."""
        while not self._closed.wait(_LOG_INTERVAL_SECONDS):
            fraction = self._completed / self._total
            elapsed_seconds = time.monotonic() - self._start_time
            remaining = (
                tqdm.format_interval(elapsed_seconds * (1 - fraction) / fraction)
                if fraction
                else "?"
            )
            log.info(
                "%s: %.0f%%, %s left, %s", self._title, 100 * fraction, remaining, self._status
            )
