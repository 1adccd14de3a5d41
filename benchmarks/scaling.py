"""Check that a job's run time is linear in its input, and that its memory is nearly constant.

    python -m benchmarks.scaling

Runs on synthetic text, and exits with status 1 if a bound is exceeded. Memory is the peak of the
summed proportional set sizes of the driver and all Ray processes.
"""

import argparse
import gzip
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import psutil

from summarizer import Summarizer

# The ratios are for a tenfold increase of the input.
MAX_TIME_RATIO = 11
MAX_MEMORY_RATIO = 1.2
MAX_RESUME_SECONDS = 10
EXAMPLES = Path(__file__).parents[1] / "examples"


class BoundCheck(NamedTuple):
    label: str
    value: float
    max_value: float


def generate_sentences() -> Iterator[str]:
    """Yield the examples' sentences endlessly, each with a word replaced to limit repeats."""
    rng = random.Random(0)
    text = " ".join(path.read_text() for path in sorted(EXAMPLES.glob("*.txt")))
    sentences = [sentence.split() for sentence in text.split(". ")]
    vocabulary = [word for word in text.split() if word.isalpha()]
    while True:
        words = list(rng.choice(sentences))
        words[rng.randrange(len(words))] = rng.choice(vocabulary)
        yield f"{' '.join(words)}."


def measure_command(*arguments: object) -> tuple[float, float]:
    """Run the CLI in a subprocess, and return (seconds, peak megabytes)."""
    start_time, peak_bytes = time.perf_counter(), 0
    driver = psutil.Popen([sys.executable, "-m", "ray_jobs", *map(str, arguments)])
    while driver.poll() is None:
        with suppress(psutil.Error):
            processes = [driver, *driver.children(recursive=True)]
            total_bytes = sum(process.memory_full_info().pss for process in processes)
            peak_bytes = max(peak_bytes, total_bytes)
        with suppress(psutil.TimeoutExpired):
            driver.wait(2)
    if driver.returncode:
        raise subprocess.CalledProcessError(driver.returncode, driver.args)
    return time.perf_counter() - start_time, peak_bytes / 1e6


def check_document_count(directory: Path, count: int) -> Iterator[BoundCheck]:
    """Compare jobs of `count` and 10 * `count` sentences in one gzip file, which cannot seek."""
    runs = []
    for size in (count, 10 * count):
        with gzip.open(path := directory / f"{size}.jsonl.gz", "wt", compresslevel=1) as stream:
            texts = islice(generate_sentences(), size)
            stream.writelines(f"{json.dumps({'text': text})}\n" for text in texts)
        command = ("summarize", path, "-o", directory / f"out-{size}", "--model", "lead")
        runs.append(measure_command(*command))
    (small_seconds, small_megabytes), (seconds, megabytes) = runs
    sizes = f"{count:,} to {10 * count:,} documents"
    label = f"{sizes}, {small_seconds:.0f} s to {seconds:.0f} s"
    yield BoundCheck(label, seconds / small_seconds, MAX_TIME_RATIO)
    label = f"{sizes}, {small_megabytes:.0f} MB to {megabytes:.0f} MB"
    yield BoundCheck(label, megabytes / small_megabytes, MAX_MEMORY_RATIO)
    resume_seconds, _ = measure_command(*command)
    yield BoundCheck("Seconds to resume the finished job", resume_seconds, MAX_RESUME_SECONDS)


def measure_cpu_seconds(model: Summarizer, texts: list[str]) -> float:
    start_time = time.process_time()
    for text in texts:
        model.summarize(text)
    return time.process_time() - start_time


def check_document_length(name: str, char_count: int) -> Iterator[BoundCheck]:
    """Compare documents of `char_count` and 10 * `char_count` characters with the model `name`.

    Five short documents are timed before the long one and five after, so that drift cancels.
    The margin between 10 and MAX_TIME_RATIO is below a shared host's noise, hence three rounds.
    """
    model = Summarizer.load(name, threads=1)
    prose = " ".join(islice(generate_sentences(), char_count // 5))[: 10 * char_count]
    unpunctuated = "".join(char for char in prose.lower() if char.isalnum() or char == " ")
    for kind, text in (("prose", prose), ("no punctuation", unpunctuated)):
        size = len(text) // 10
        chunks = [text[index * size : (index + 1) * size] for index in range(10)]
        measure_cpu_seconds(model, chunks[:1])  # Warm-up.
        rounds = [
            [measure_cpu_seconds(model, texts) for texts in (chunks[:5], [text], chunks[5:])]
            for _ in range(3)
        ]
        before_seconds, long_seconds, after_seconds = map(mean, zip(*rounds, strict=True))
        short_seconds = (before_seconds + after_seconds) / 10
        label = (
            f"{name}, {kind}, {size:,} to {len(text):,} characters, "
            f"{short_seconds:.1f} s to {long_seconds:.1f} s"
        )
        yield BoundCheck(label, long_seconds / short_seconds, MAX_TIME_RATIO)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000, help="in the smaller job")
    parser.add_argument("--chars", type=int, default=200_000, help="in the shorter document")
    args = parser.parse_args()
    is_exceeded = False
    with tempfile.TemporaryDirectory() as directory:
        for check in chain(
            check_document_length("facts", args.chars) if args.chars else (),
            check_document_count(Path(directory), args.documents) if args.documents else (),
        ):
            print(f"{check.label}: {check.value:.2f}, at most {check.max_value}", flush=True)
            is_exceeded |= check.value > check.max_value
    sys.exit(is_exceeded)


if __name__ == "__main__":
    main()
