"""Measure the gain from fine-tuning on 1,000 pairs, for a task without lead bias.

    python -m benchmarks.fine_tuning CNNDM

The task is news in which the last two thirds of each article are moved to the front. The training
pairs are from the validation file, which the shipped model was not trained on.
"""

import argparse
import json
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.timing import run_factsum, sample_evenly
from summarizer import Summarizer


def write_rotated_articles(source: Path, count: int, path: Path) -> None:
    """Write `count` rotated articles of `source` to `path`, with their highlights."""
    splitter = Summarizer.load("lead", threads=1).splitter
    with path.open("w") as stream:
        for row in sample_evenly(pq.read_table(source).to_pylist(), count):
            document = splitter.split(text := row["article"])
            offset = document.sentences[len(document.sentences) // 3].start
            pair = {"text": f"{text[offset:]} {text[:offset]}", "summary": row["highlights"]}
            print(json.dumps(pair), file=stream)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cnndm", type=Path)
    parser.add_argument("--work", type=Path, default=Path("out/fine-tuning"))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    pairs, held_out = args.work / "pairs.jsonl", args.work / "held-out.jsonl"
    run_directory = args.work / "run"
    write_rotated_articles(args.cnndm / "validation.parquet", 1000, pairs)
    write_rotated_articles(args.cnndm / "test.parquet", 500, held_out)
    run_factsum("train", "facts", pairs, "-o", run_directory, "--from", "facts", "--overwrite")
    run_factsum("evaluate", held_out, "--model", "facts", "--model", run_directory / "bundle")


if __name__ == "__main__":
    main()
