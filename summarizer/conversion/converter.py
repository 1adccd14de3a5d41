"""Conversion in a subprocess, so that no document can hang or crash the calling process."""

from __future__ import annotations

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache

from summarizer.errors import InputError
from summarizer.text.structured_text import StructuredText

MAX_CPU_SECONDS = 60
MAX_MEMORY_BYTES = 2_000_000_000


class Converter:
    """Runs conversions one at a time in a subprocess, which it starts when it is first needed.

    Args:
        max_cpu_seconds: the CPU time limit for each document.
        max_memory_bytes: the memory limit of the subprocess, on Linux.
    """

    def __init__(
        self, max_cpu_seconds: float = MAX_CPU_SECONDS, max_memory_bytes: int = MAX_MEMORY_BYTES
    ) -> None:
        self._max_cpu_seconds, self._max_memory_bytes = max_cpu_seconds, max_memory_bytes
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def convert_document(self, format_name: str, content: str | bytes) -> StructuredText:
        """Convert `content` from `format_name`, a key of the table in `worker.py`.

        Raises:
            InputError: if `content` is invalid, has no prose, or exceeds a limit.
        """
        with self._lock:
            if self._process and self._process.poll() is not None:
                self.close()
            process = self._process = self._process or self._start_process()
            assert process.stdin and process.stdout
            try:
                pickle.dump((format_name, content), process.stdin)
                process.stdin.flush()
                response = pickle.load(process.stdout)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                raise self._explain_exit(format_name, process.wait()) from None
            except BaseException:  # After an interrupt, the next response would be this one's.
                self.close()
                raise
        if isinstance(response, Exception):
            raise response
        return response

    def close(self) -> None:
        """Terminate the subprocess. The converter stays usable."""
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()

    def _start_process(self) -> subprocess.Popen[bytes]:
        limits = (str(self._max_cpu_seconds), str(self._max_memory_bytes))
        environment = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "summarizer.conversion.worker", *limits],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | environment,
        )

    def _explain_exit(self, format_name: str, exit_status: int) -> InputError:
        if exit_status == -signal.SIGPROF:
            problem = f"took more than {self._max_cpu_seconds:g} seconds of CPU time"
        else:
            problem = (
                f"needed more than {self._max_memory_bytes:,} bytes of memory, or crashed "
                f"(exit status {exit_status})"
            )
        return InputError(f"Converting the {format_name} document {problem}.")


def convert_document(format_name: str, content: str | bytes) -> StructuredText:
    """Call `Converter.convert_document(format_name, content)` on this process's converter."""
    return _get_converter(os.getpid()).convert_document(format_name, content)


@cache
def _get_converter(process_id: int) -> Converter:
    """Return the converter of `process_id`, since a fork must not share its parent's pipes."""
    converter = Converter()
    atexit.register(converter.close)
    return converter
