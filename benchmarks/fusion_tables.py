"""Reproduce the three tables of the group-then-fuse paper with the shipped fusion model.

    python -m benchmarks.fusion_tables TRAIN TEST.parquet FUSIONS.parquet

TRAIN and TEST have the columns `article` and `highlights`. Each row of FUSIONS has a `highlight`,
the article's `sentences`, and the annotated indices of its source sentences in `support`.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from benchmarks.timing import sample_evenly
from summarizer import Summarizer
from summarizer.labels.groups import GroupLabel, compute_group_labels
from summarizer.labels.keywords import Keywords
from summarizer.labels.prepared import Example
from summarizer.labels.rouge import compute_rouge
from summarizer.models.fusion.fuser import Fuser
from summarizer.models.fusion.grouping import Group
from summarizer.models.lead import extract_leads
from summarizer.options import SummaryOptions
from summarizer.summary import LengthLimit, Summary
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.document import Document, Fact, Sentence

LABEL_SCHEMES = ("single best match", "keyword groups")
SYSTEM_NAMES = (
    "Lead-3, not rewritten",
    "first five sentences",
    "the extractor's groups",
    "the same, with no guard",
    *LABEL_SCHEMES,
)
BATCH_SIZE = 32


def get_sentence_indices(label: GroupLabel, scheme: str) -> list[int]:
    """Return the source sentences of `label` under one of `LABEL_SCHEMES`."""
    return [label.best_match] if scheme == "single best match" else label.sentences


def build_document(sentences: list[str]) -> Document:
    """Build a document with exactly these `sentences`, each one fact."""
    starts = np.cumsum([0, *(len(sentence) + 1 for sentence in sentences)]).tolist()
    spans = [(start, start + len(text)) for start, text in zip(starts, sentences, strict=False)]
    return Document("\n".join(sentences), [Sentence(*span, [Fact(*span)]) for span in spans])


def print_labels_table(
    examples: list[Example], fusions: list[dict[str, Any]], keywords: Keywords
) -> None:
    print(f"1. Sentences per document ({len(examples)}); source recall ({len(fusions)} fusions)")
    fusion_labels = [
        compute_group_labels(build_document(row["sentences"]), [row["highlight"]], keywords)
        for row in fusions
    ]
    for scheme in LABEL_SCHEMES:
        sentence_counts = [
            len({i for label in example.groups for i in get_sentence_indices(label, scheme)})
            for example in examples
        ]
        is_recalled = [
            any(index in get_sentence_indices(label, scheme) for label in labels)
            for labels, row in zip(fusion_labels, fusions, strict=True)
            for index in row["support"]
        ]
        print(f"   {scheme}: {np.mean(sentence_counts):.2f}, {np.mean(is_recalled):.1%}")


def print_extractor_table(examples: list[Example], fuser: Fuser) -> None:
    match_count = predicted_count = labelled_count = 0
    group_sizes: list[int] = []
    for example in examples:
        groups = list(fuser.grouper.select_groups(SegmentGraph(example.document)))
        predicted = {index for group in groups for index in group.sentences}
        labelled = {index for label in example.groups for index in label.sentences}
        match_count += len(predicted & labelled)
        predicted_count += len(predicted)
        labelled_count += len(labelled)
        group_sizes += (len(group.sentences) for group in groups)
    print(
        f"3. Extractor ({len(examples)} documents): precision {match_count / predicted_count:.3f}, "
        f"recall {match_count / labelled_count:.3f}, "
        f"F1 {2 * match_count / (predicted_count + labelled_count):.3f}; "
        f"{np.mean(np.array(group_sizes) > 1):.1%} of groups have several sentences"
    )


def build_fixed_groups(system_name: str, example: Example) -> list[Group]:
    """Return the groups of a system that bypasses the extractor."""
    if system_name == "first five sentences":
        return [Group([index], 1.0) for index in range(min(len(example.document.sentences), 5))]
    return [Group(get_sentence_indices(label, system_name), 1.0) for label in example.groups]


def summarize_batch(system_name: str, examples: Sequence[Example], fuser: Fuser) -> list[Summary]:
    documents = [example.document for example in examples]
    match system_name:
        case "Lead-3, not rewritten":
            return extract_leads(documents, SummaryOptions())
        case "the extractor's groups":
            return fuser(documents, SummaryOptions())
        case "the same, with no guard":
            return replace(fuser, guard=False)(documents, SummaryOptions())
    return fuser.fuse_groups(
        [
            (SegmentGraph(example.document), iter(build_fixed_groups(system_name, example)))
            for example in examples
        ],
        LengthLimit(),
    )


def print_rewriting_table(examples: list[Example], fuser: Fuser) -> None:
    print(f"2. ROUGE-1, ROUGE-2 and ROUGE-L after rewriting ({len(examples)} documents)")
    for name in SYSTEM_NAMES:
        scores = [
            compute_rouge(example.reference, summary.text)
            for batch in batched(examples, BATCH_SIZE, strict=False)
            for example, summary in zip(batch, summarize_batch(name, batch, fuser), strict=True)
        ]
        means = " / ".join(f"{100 * score:.2f}" for score in np.mean(scores, axis=0))
        print(f"   {name}: {means}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "test", "fusions"):
        parser.add_argument(name)
    parser.add_argument("--count", type=int, default=1000, help="documents for tables 1 and 3")
    parser.add_argument("--rewritten", type=int, default=250, help="documents for table 2")
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()

    model = Summarizer.load("fusion", threads=args.threads)
    fuser = model.extractor
    assert isinstance(fuser, Fuser)
    keywords = Keywords.fit(pq.read_table(args.train, columns=["highlights"])[0].to_pylist())
    examples = [
        Example.from_text(model.splitter, keywords, row["article"], row["highlights"])
        for row in sample_evenly(pq.read_table(args.test).to_pylist(), args.count)
    ]
    print_labels_table(examples, pq.read_table(args.fusions).to_pylist(), keywords)
    print_rewriting_table(sample_evenly(examples, args.rewritten), fuser)
    print_extractor_table(examples, fuser)


if __name__ == "__main__":
    main()
