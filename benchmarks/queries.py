"""Measure how often a summary for a question contains its answer, beside BM25 and the lead.

python -m benchmarks.queries QUESTIONS.parquet
"""

import argparse
import math
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import cast

import numpy as np
import pyarrow.parquet as pq

from summarizer import Summarizer
from summarizer.models.facts.extractor import FactExtractor, extract_summary
from summarizer.models.facts.scoring import score_documents
from summarizer.models.lead import extract_lead
from summarizer.options import SummaryOptions
from summarizer.text.document import Document

BUDGETS = {
    "60 words": SummaryOptions(words=60),
    "10%": SummaryOptions(ratio=0.1),
    "20%": SummaryOptions(ratio=0.2),
    "30%": SummaryOptions(ratio=0.3),
}
TUNING_STRIDE = 3
"""The relevance weights were chosen on every third article, from the first."""
K1, B = 1.2, 0.75


def rank_by_bm25(sentences: list[str], query: str) -> list[str]:
    """Sort `sentences` by Okapi BM25 over lowercase words."""
    query_terms, *terms = (Counter(re.findall(r"\w+", s.lower())) for s in (query, *sentences))
    lengths = np.array([counts.total() for counts in terms])
    scores = np.zeros(len(sentences))
    for term in query_terms:
        counts = np.array([sentence_terms[term] for sentence_terms in terms])
        frequency = np.count_nonzero(counts)
        idf = math.log1p((len(sentences) - frequency + 0.5) / (frequency + 0.5))
        scores += idf * counts * (K1 + 1) / (counts + K1 * (1 - B + B * lengths / lengths.mean()))
    return [sentences[index] for index in (-scores).argsort(kind="stable")]


def select_within_limit(sentences: Iterable[str], max_words: int) -> str:
    """Take the first of `sentences` at any length, and each later one that fits `max_words`."""
    words: list[str] = []
    for sentence in map(str.split, sentences):
        if not words or len(words) + len(sentence) <= max_words:
            words += sentence
    return " ".join(words)


def summarize_baselines(document: Document, query: str, options: SummaryOptions) -> dict[str, str]:
    limit = options.compute_limit(document)
    ranked = rank_by_bm25(list(map(document.get_text, document.sentences)), query)
    return {
        "BM25": select_within_limit(ranked, limit.words or 0),
        "lead": extract_lead(document, limit).text,
    }


def measure_cpu_seconds(model: Summarizer, rows: list[dict[str, str]], *, use_query: bool) -> float:
    start_time = time.process_time()
    for row in rows:
        model.summarize(row["text"], query=row["query"] if use_query else None, words=60)
    return time.process_time() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", help="Parquet with the columns text, query and answer")
    rows = pq.read_table(parser.parse_args().questions).to_pylist()
    model = Summarizer.load(threads=1)
    extractor = cast(FactExtractor, model.extractor)
    rows_by_text = defaultdict(list)
    for row in rows:
        rows_by_text[row["text"]].append(row)

    # (budget, system, subset) -> (has the answer, has it within the budget, exceeds the budget)
    results = defaultdict(list)
    for article_index, (text, questions) in enumerate(rows_by_text.items()):
        document = model.splitter.split(text)
        [scores] = score_documents([document], extractor.tokenizer, extractor.engine)
        subset = "held out" if article_index % TUNING_STRIDE else "tuning"
        for budget, options in BUDGETS.items():
            limit = options.compute_limit(document)
            plain = extract_summary(document, scores, extractor.selection, options).text
            for row in questions:
                query_options = SummaryOptions(**options.to_keywords() | {"query": row["query"]})
                focused = extract_summary(document, scores, extractor.selection, query_options)
                summaries = {"facts with the query": focused.text, "facts": plain}
                summaries |= summarize_baselines(document, row["query"], options)
                for system, summary in summaries.items():
                    has_answer, fits = row["answer"] in summary, limit.allows_text(summary, 1)
                    for name in ("all", subset):
                        outcome = (has_answer, has_answer and fits, not fits)
                        results[budget, system, name].append(outcome)

    print("| Budget | System | Articles | Questions | Answer | Answer within budget | Over |")
    print("|---|---|---|---|---|---|---|")
    for key in sorted(results):
        rates = (f"{rate:.1%}" for rate in np.mean(results[key], axis=0))
        print("|", " | ".join([*key, str(len(results[key])), *rates]), "|")
    sample = [questions[0] for questions in rows_by_text.values()]
    for use_query in (False, True):
        seconds = min(measure_cpu_seconds(model, sample, use_query=use_query) for _ in range(3))
        print(f"query={use_query}: {1000 * seconds / len(sample):.1f} ms of CPU an article")


if __name__ == "__main__":
    main()
