"""Measure the latency of a cold CLI start, and of one text through a loaded model.

python -m benchmarks.latency ARTICLES.parquet
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import batched
from pathlib import Path
from statistics import median

import pyarrow.parquet as pq

from benchmarks.timing import sample_evenly
from summarizer import Summarizer

TWEET_CHARS, ARTICLES_PER_REPORT = 280, 80


def measure_median_seconds[T](function: Callable[[T], object], inputs: Iterable[T]) -> float:
    seconds = []
    for value in inputs:
        start_time = time.perf_counter()
        function(value)
        seconds.append(time.perf_counter() - start_time)
    return median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", help="Parquet with the column article")
    texts = sample_evenly(pq.read_table(parser.parse_args().articles)["article"].to_pylist(), 400)
    inputs = {
        "tweet": [text[:TWEET_CHARS] for text in texts[:80]],
        "article": texts[80:160],
        "report": list(map("\n\n".join, batched(texts[160:], ARTICLES_PER_REPORT, strict=True))),
    }
    command = Path(sys.executable).with_name("factsum")
    run_command = partial(subprocess.run, check=True, capture_output=True, input=texts[0].encode())
    print(f"--help: {measure_median_seconds(run_command, 5 * [[command, '--help']]):.2f} s")
    for name in ("facts", "fusion"):
        model = Summarizer.load(name)
        cold_seconds = measure_median_seconds(
            run_command, 3 * [[command, "summarize", "-", "--model", name]]
        )
        print(f"{name}, one article with a cold start: {cold_seconds:.2f} s")
        for kind, samples in inputs.items():
            word_count = median(len(text.split()) for text in samples)
            seconds = measure_median_seconds(model.summarize, samples)
            print(f"{name}, loaded, {kind} of {word_count:,.0f} words: {1000 * seconds:,.1f} ms")


if __name__ == "__main__":
    main()
