"""Measure how Ray, a second worker, S3 and many small files affect a job's throughput.

    python -m benchmarks.jobs ARTICLES.parquet

Requires SeaweedFS's `weed`, which runs on the same cores as the job.
"""

import argparse
import json
import os
import secrets
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from benchmarks.scaling import generate_sentences
from benchmarks.timing import (
    SMALL_JOB_ARTICLE_COUNT,
    JobMonitor,
    run_factsum,
    sample_evenly,
    time_jobs,
    time_processes,
)
from ray_jobs.startup import start_ray
from summarizer import Summarizer
from summarizer.io import storage
from tests.seaweed import Seaweed

COMMANDS = {
    "prepare": ("prepare",),
    "facts": ("summarize", "--model", "facts", "--gpus", 0),
    "lead": ("summarize", "--model", "lead", "--gpus", 0),
}


def run_job(name: str, input_uri: str, worker_count: int = 2) -> None:
    """Run `COMMANDS[name]` on `input_uri`, into a new output directory beside it."""
    output_uri = f"{input_uri}-{secrets.token_hex(4)}"
    run_factsum(*COMMANDS[name], input_uri, "-o", output_uri, "--workers", worker_count)


def measure_steady_rate(name: str, input_directory: str, worker_count: int, count: int) -> float:
    timing = time_jobs(
        lambda size: run_job(name, f"{input_directory}/{size}.parquet", worker_count), count
    )
    return timing.steady_rate


def compare_rates(articles_path: str, count: int, directory: str, bucket: str) -> None:
    """Compare one worker with two, Ray with plain processes, and local storage with S3."""
    table = pq.read_table(articles_path)
    for size in (SMALL_JOB_ARTICLE_COUNT, count):
        path = Path(directory, f"{size}.parquet")
        pq.write_table(table.take(sample_evenly(range(len(table)), size)), path)
        storage.write_atomic(f"{bucket}/{path.name}", path.read_bytes())

    for name in ("prepare", "facts"):
        single_rate, rate = (measure_steady_rate(name, directory, n, count) for n in (1, 2))
        print(
            f"{name}: {single_rate:.1f} per second on one worker, {rate:.1f} on two, "
            f"{rate / single_rate:.2f}x"
        )
    texts = sample_evenly(table["article"].to_pylist(), count)
    plain_rate = time_processes("facts", texts, 2)[0].steady_rate
    print(f"facts in two plain processes: {plain_rate:.1f}; the job has {rate / plain_rate:.0%}")
    s3_rate = measure_steady_rate("facts", bucket, 2, count)
    print(f"facts from S3 to S3: {s3_rate:.1f}, {s3_rate / rate:.0%} of the local rate")


def compare_file_layouts(count: int, directory: str, bucket: str) -> None:
    """Use one sentence per file and the `lead` model, so that per-file overhead dominates."""
    texts = list(islice(generate_sentences(), count))
    lines = (f"{json.dumps({'text': text})}\n" for text in texts)
    Path(directory, "one.jsonl").write_text("".join(lines))
    Path(directory, "many").mkdir()
    for index, text in enumerate(texts):
        Path(directory, f"many/{index}.txt").write_text(text)
    with ThreadPoolExecutor(8) as pool:
        uris = (f"{bucket}/many/{index}.txt" for index in range(count))
        list(pool.map(storage.write_atomic, uris, map(str.encode, texts)))
    input_uris = {
        "one file": f"{directory}/one.jsonl",
        "local files": f"{directory}/many",
        "files in S3": f"{bucket}/many",
    }
    for layout, input_uri in input_uris.items():
        with JobMonitor() as job:
            run_job("lead", input_uri)
        print(f"{count:,} sentences as {layout}: {job.seconds:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", help="Parquet with the columns article and highlights")
    parser.add_argument("--count", type=int, default=1600, help="articles in the larger job")
    parser.add_argument("--files", type=int, default=50_000)
    args = parser.parse_args()
    os.environ.update(
        AWS_ACCESS_KEY_ID="test",
        AWS_SECRET_ACCESS_KEY="test",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
    )
    with (
        tempfile.TemporaryDirectory() as directory,
        Seaweed(Path(tempfile.mkdtemp(dir=directory))) as server,
        server.as_s3(pytest.MonkeyPatch()) as bucket,
    ):
        start_ray()
        Summarizer.load("facts")  # Fills the export cache, which is not timed.
        if args.count:
            compare_rates(args.articles, args.count, directory, bucket)
        if args.files:
            compare_file_layouts(args.files, directory, bucket)


if __name__ == "__main__":
    main()
