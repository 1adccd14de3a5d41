"""Measure how well budgets are filled, and each option's CPU time on a tenfold input.

python -m benchmarks.budgets ARTICLES.parquet [--model fusion]
"""

import argparse
import time
from itertools import accumulate, takewhile

import numpy as np
import pyarrow.parquet as pq

from benchmarks.timing import sample_evenly
from summarizer import InputError, Summarizer
from summarizer.labels.rouge import compute_rouge
from summarizer.options import SummaryKeywords, SummaryOptions

TOKENIZER = "openai-community/gpt2"
FILLED_BUDGETS: list[SummaryKeywords] = [
    {"words": 60},
    {"ratio": 0.2},
    {"tokens": 100, "tokenizer": TOKENIZER},
]
TIMED_OPTIONS: list[SummaryKeywords] = [
    {},
    {"words": 200},
    {"ratio": 0.2},
    {"tokens": 300, "tokenizer": TOKENIZER},
    {"query": "How many people did the police arrest?"},
    {"scores": True},
]
SMALL_WORD_COUNT, SCALE = 3_000, 10


def print_fill_rates(model: Summarizer, rows: list[dict[str, str]]) -> None:
    for options in FILLED_BUDGETS:
        results = []
        for row in rows:
            summary = model.summarize(row["article"], **options)
            limit = SummaryOptions(**options).compute_limit(model.splitter.split(row["article"]))
            is_filled = limit.is_filled(limit.measure_length(summary.text), len(summary.units))
            rouge = compute_rouge(row["highlights"], summary.text)
            results.append((is_filled, "over_budget" in summary.flags, *rouge))
        filled, over, *rouge_scores = 100 * np.mean(results, axis=0)
        rouge_text = "/".join(f"{score:.1f}" for score in rouge_scores)
        print(f"{options}: {filled:.1f}% filled, {over:.1f}% over budget, ROUGE {rouge_text}")


def measure_cpu_seconds(model: Summarizer, texts: list[str], options: SummaryKeywords) -> float:
    """Return the mean time for one of `texts`."""
    start_time = time.process_time()
    for text in texts:
        model.summarize(text, **options)
    return (time.process_time() - start_time) / len(texts)


def print_scaling(model: Summarizer, articles: list[str]) -> None:
    """The large input is the concatenation of the small ones, so both have the same content."""
    word_counts = accumulate(len(article.split()) for article in articles)
    count = len(list(takewhile(lambda total: total < SCALE * SMALL_WORD_COUNT, word_counts)))
    small_texts = ["\n\n".join(articles[index:count:SCALE]) for index in range(SCALE)]
    large_text = "\n\n".join(small_texts)
    model.summarize(large_text)  # Fills the caches of words and stems for both sizes.
    for options in TIMED_OPTIONS:
        try:
            small, large = (
                min(measure_cpu_seconds(model, texts, options) for _ in range(2))
                for texts in (small_texts, [large_text])
            )
        except InputError as error:
            print(f"{options}: {error}")
        else:
            print(f"{options}: {small:.3f} s, {large:.2f} s, {large / small:.1f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", help="Parquet with the columns article and highlights")
    parser.add_argument("--model", default="facts")
    parser.add_argument("--count", type=int, default=100, help="articles for the fill rates")
    arguments = parser.parse_args()
    rows = pq.read_table(arguments.articles).to_pylist()
    model = Summarizer.load(arguments.model, threads=1)
    print_fill_rates(model, sample_evenly(rows, arguments.count))
    print_scaling(model, [row["article"] for row in sample_evenly(rows, 200)])


if __name__ == "__main__":
    main()
