"""Measure group summaries, language detection and CSV output, in process CPU time.

python -m benchmarks.groups cnndm-raw/validation.parquet
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import mean

import numpy as np
import pyarrow.parquet as pq
from rouge_score.rouge_scorer import RougeScorer
from sklearn.feature_extraction.text import TfidfVectorizer

from summarizer import Summarizer
from summarizer.output.csv_rows import format_csv_header, format_csv_rows, parse_csv_table
from summarizer.output.part_files import SUMMARY_COLUMNS, build_row_schema
from summarizer.stages.summarize import build_summary_row
from summarizer.text.language import is_english

GROUP_COUNT, GROUP_WORDS = 100, 80
SIMILARITY_RANGE = (0.4, 0.9)


def measure_seconds(function: Callable[[], object]) -> float:
    """Return the least CPU time of three calls of `function`."""
    seconds = []
    for _ in range(3):
        start_time = time.process_time()
        function()
        seconds.append(time.process_time() - start_time)
    return min(seconds)


def find_story_groups(texts: list[str]) -> Iterator[list[int]]:
    """Yield disjoint groups of two or three `texts` that are similar but not copies."""
    vectors = TfidfVectorizer(sublinear_tf=True, stop_words="english").fit_transform(texts)
    similarities = (vectors @ vectors.T).toarray()
    np.fill_diagonal(similarities, 0)
    low, high = SIMILARITY_RANGE
    used: set[int] = set()
    for index, row in enumerate(similarities):
        group = [index, *(other for other in np.argsort(-row)[:2] if low < row[other] < high)]
        if len(group) > 1 and used.isdisjoint(group):
            used.update(group)
            yield group


def print_quality(model: Summarizer, texts: list[str], references: list[str]) -> None:
    systems: dict[str, Callable[[list[str]], str]] = {
        "summarize_group": lambda group: model.summarize_group(group, words=GROUP_WORDS).text,
        "concatenation": lambda group: model.summarize("\n\n".join(group), words=GROUP_WORDS).text,
        "one summary each": lambda group: "\n".join(
            map(str, model.summarize_many(group, words=GROUP_WORDS // len(group)))
        ),
    }
    groups = list(find_story_groups(texts))[-GROUP_COUNT:]
    scorer = RougeScorer(["rouge1", "rouge2"], use_stemmer=True)
    for name, summarize in systems.items():
        summaries = [summarize([texts[index] for index in group]) for group in groups]
        scores = [
            scorer.score(references[index], summary)
            for group, summary in zip(groups, summaries, strict=True)
            for index in group
        ]
        means = {key: round(100 * mean(s[key].fmeasure for s in scores), 1) for key in scores[0]}
        print(f"{name}, {len(groups)} groups: {means}")


def print_times(model: Summarizer, texts: list[str]) -> None:
    seconds = measure_seconds(lambda: list(map(is_english, texts)))
    print(f"is_english: {1000 * seconds / len(texts):.3f} ms an article")
    # Articles of about equal length, so that ten times as many are ten times the input.
    articles = [text for text in texts if 550 <= len(text.split()) < 650]
    for options in ({"words": 100}, {}, {"ratio": 0.2}):
        for count in (5, 50):
            seconds = measure_seconds(partial(model.summarize_group, articles[:count], **options))
            print(f"summarize_group, {options}, {count} articles: {seconds:.3f} s")
    schema = build_row_schema(SUMMARY_COLUMNS)
    rows = list(map(build_summary_row, model.summarize_many(articles[:50])))
    for count in (2_000, 20_000):
        write = partial(format_csv_rows, rows * (count // len(rows)), schema.names)
        data = (format_csv_header(schema.names) + write()).encode()
        read_seconds = measure_seconds(partial(parse_csv_table, data, schema))
        print(f"csv, {count} rows: write {measure_seconds(write):.3f} s, read {read_seconds:.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", help="Parquet with the columns article and highlights")
    parser.add_argument("--times-only", action="store_true", help="skip the ROUGE comparison")
    arguments = parser.parse_args()
    table = pq.read_table(arguments.articles)
    model, texts = Summarizer.load(threads=1), table["article"].to_pylist()
    print_times(model, texts)
    if not arguments.times_only:
        print_quality(model, texts, table["highlights"].to_pylist())


if __name__ == "__main__":
    main()
