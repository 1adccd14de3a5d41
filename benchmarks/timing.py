"""Sampling and timing helpers that the benchmarks share."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from ray_jobs.cli.main import main

SMALL_JOB_ARTICLE_COUNT = 200
PEERS_DIRECTORY = Path("out/peers").absolute()


def sample_evenly[T](items: Sequence[T], count: int) -> list[T]:
    """Return at most `count` evenly spaced elements of `items`, in order."""
    count = min(count, len(items))
    return [items[len(items) * index // count] for index in range(count)]


def run_factsum(*arguments: object) -> None:
    """Run the CLI with `arguments` in this process, and exit if it fails."""
    if exit_status := main(list(map(str, arguments))):
        sys.exit(exit_status)


@dataclass(frozen=True, slots=True)
class Timing:
    """One measurement of a system.

    Attributes:
        steady_rate: Articles per second, excluding startup.
        peak_megabytes: The peak resident set size of the largest worker.
        end_to_end_rate: Articles per second including startup. Only Ray jobs have it.
    """

    steady_rate: float
    peak_megabytes: float
    end_to_end_rate: float | None = None


class JobMonitor:
    """A context manager that measures its duration and the peak memory of any Ray Data actor."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.peak_megabytes = 0.0
        self._finished = threading.Event()

    def __enter__(self) -> JobMonitor:
        threading.Thread(target=self._poll_memory, daemon=True).start()
        self._start_time = time.perf_counter()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.seconds = time.perf_counter() - self._start_time
        self._finished.set()

    def _poll_memory(self) -> None:
        while not self._finished.wait(1):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if process.name().startswith("ray::MapWorker"):
                        megabytes = process.memory_info().rss / 1e6
                        self.peak_megabytes = max(self.peak_megabytes, megabytes)


def time_jobs(run_job: Callable[[int], object], article_count: int) -> Timing:
    """Time `run_job` on a small job and on `article_count` articles.

    The steady-state rate comes from their difference, in which startup time cancels.
    """
    with JobMonitor() as small_job:
        run_job(SMALL_JOB_ARTICLE_COUNT)
    with JobMonitor() as job:
        run_job(article_count)
    steady_rate = (article_count - SMALL_JOB_ARTICLE_COUNT) / (job.seconds - small_job.seconds)
    return Timing(steady_rate, job.peak_megabytes, article_count / job.seconds)


def time_processes(system: str, texts: list[str], process_count: int) -> tuple[Timing, list[str]]:
    """Summarize `texts` with `system` in `process_count` processes, without Ray.

    Returns:
        The timing, which excludes model loading, and the summaries in the order of `texts`.
    """
    script, sorted_texts = Path(__file__).with_name("systems.py"), sorted(texts, key=len)
    shards = [sorted_texts[index::process_count] for index in range(process_count)]
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, f"{index}.json") for index in range(process_count)]
        children = []
        for path, shard in zip(paths, shards, strict=True):
            path.write_text(json.dumps(shard))
            command = [sys.executable, script, system, path, PEERS_DIRECTORY]
            children.append(psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        # A barrier: each child prints a line when it has loaded, and starts when stdin closes.
        for child in children:
            child.stdout.readline()
        for child in children:
            child.stdin.close()
        if {child.wait() for child in children} != {0}:
            sys.exit(f"A process of {system} exited with a nonzero status.")
        results = [json.loads(path.read_text()) for path in paths]
    summaries = {
        text: summary
        for shard, result in zip(shards, results, strict=True)
        for text, summary in zip(shard, result["summaries"], strict=True)
    }
    rate = sum(len(result["summaries"]) / result["seconds"] for result in results)
    peak_megabytes = max(result["megabytes"] for result in results)
    return Timing(rate, peak_megabytes), [summaries[text] for text in texts]
