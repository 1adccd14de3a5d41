"""Measure the share of fusion's and BART's sentences that an NLI model finds entailed.

    python -m benchmarks.entailment TEST.parquet

BART's summaries are read from the results of `make bench`. BART outputs no spans, so each of its
sentences is aligned as `prepare` would label it: to at most three sentences, by word coverage.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow.parquet as pq

from benchmarks.judge import is_entailed
from benchmarks.speed import RESULTS_PATH
from benchmarks.systems import BART
from summarizer import Summarizer
from summarizer.labels.groups import compute_group_labels
from summarizer.labels.keywords import Keywords

type Claim = tuple[str, list[str]]
"""A summary sentence, and the source text of its spans."""


def generate_fusion_claims(texts: list[str]) -> Iterator[Claim]:
    for text, summary in zip(texts, Summarizer.load("fusion").summarize_many(texts), strict=True):
        for line, unit in zip(summary.text.split("\n"), summary.units, strict=True):
            yield line, [text[span.start : span.end] for span in unit.spans]


def generate_aligned_claims(texts: list[str], summaries: list[str]) -> Iterator[Claim]:
    splitter = Summarizer.load("lead").splitter
    for document, summary in zip(
        map(splitter.split, texts), map(splitter.split, summaries), strict=True
    ):
        for line in map(summary.get_text, summary.sentences):
            labels = compute_group_labels(document, [line], Keywords({}))
            indices = sorted(index for label in labels for index in label.sentences)
            yield line, [document.get_text(document.sentences[index]) for index in indices]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", help="extra articles, if the subset has too few lines")
    parser.add_argument("--sentences", type=int, default=300)
    args = parser.parse_args()
    results = json.loads(RESULTS_PATH.read_text())
    [summaries_by_id] = (row["summaries"] for row in results["processes"] if row["name"] == BART)
    bart_summaries = {row["article"]: summaries_by_id[row["id"]] for row in results["subset"]}
    extra_texts = pq.read_table(args.articles)["article"].to_pylist()
    texts = [
        *bart_summaries,
        *(text for text in extra_texts if not (text in bart_summaries or text.islower())),
    ]
    systems = {
        "fusion": generate_fusion_claims(texts),
        BART: generate_aligned_claims([*bart_summaries], [*bart_summaries.values()]),
    }
    for name, all_claims in systems.items():
        claims = list(islice(all_claims, args.sentences))
        predictions = np.array([is_entailed(" ".join(spans), line) for line, spans in claims])
        is_fused = np.array([len(spans) > 1 for _, spans in claims])
        print(
            f"{name}: {predictions.mean():.1%} of {len(claims)} sentences entailed; "
            f"{predictions[is_fused].mean():.1%} of the {is_fused.sum()} with several spans",
            flush=True,
        )


if __name__ == "__main__":
    main()
