"""The fact-level paper's six tables, with 95% confidence intervals and the paper's values."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from benchmarks.judge import is_entailed
from summarizer.evaluation.metrics import bootstrap_confidence_interval
from summarizer.labels.oracle import select_oracle_sentences
from summarizer.labels.prepared import Example
from summarizer.labels.rouge import compute_rouge
from summarizer.models.lead import LEAD_SENTENCES
from summarizer.text.document import Document, Fact, Sentence, Splitter

type Selections = dict[str, list[Sequence[Fact | Sentence]]]
"""For each system, the units that it selects from each article."""

PAPER_ROUGE = {
    "Fact oracle": (57.96, 34.93, 54.69),
    "Sentence oracle": (52.59, 31.24, 48.87),
    "Lead-3": (40.25, 17.40, 36.41),
    "BERTSUM": (42.78, 19.79, 39.03),
    "BERTSUM+fact": (42.81, 19.93, 39.84),
    "d+f": (42.97, 20.09, 39.98),
    "s+f": (43.10, 20.17, 40.10),
    "d+s+f": (43.01, 20.07, 40.02),
    "s+f, no segments": (42.91, 19.98, 39.87),
    "s+f, no positions": (39.55, 17.37, 36.52),
    "Transformer, no positions": (37.90, 15.69, 34.31),
    "BERTSUM, no positions": (37.97, 15.93, 34.66),
}
PAPER_UNITS = {"Sentence": (34.3, 24.7), "Fact": (51.5, 14.8)}
PAPER_MATCHES = {"BERTSUM+fact": (41.79, 38.78, 39.52), "BERTSUM": (40.45, 31.79, 34.98)}
PAPER_POSITIONS = {
    "Sentence oracle": (33.11, 23.15, 11.79, 31.95),
    "Fact oracle": (29.34, 21.81, 11.89, 36.96),
    "BERTSUM": (59.39, 26.65, 6.12, 7.84),
    "s+f": (55.66, 30.33, 8.15, 5.86),
}


def select_baselines(examples: list[Example]) -> Selections:
    return {
        "Lead-3": [example.document.sentences[:LEAD_SENTENCES] for example in examples],
        "Fact oracle": [
            [example.document.facts[index] for index in example.oracle_facts]
            for example in examples
        ],
        "Sentence oracle": [
            [
                example.document.sentences[index]
                for index in select_oracle_sentences(example.document, example.reference)
            ]
            for example in examples
        ],
    }


def _print_header(title: str, *columns: str) -> None:
    print(f"\n| {title} | {' | '.join(columns)} | The paper |\n{'|---' * (len(columns) + 2)}|")


def _print_row(
    name: str, metrics: np.ndarray, paper: Sequence[float], format_spec: str = ".1f"
) -> None:
    """Print the column means of `metrics`, of shape (articles, columns), beside `paper`."""
    cells = (
        f"{mean:{format_spec}} [{low:{format_spec}}, {high:{format_spec}}]"
        for mean, low, high in bootstrap_confidence_interval(metrics).T
    )
    paper_cell = " / ".join(f"{value:{format_spec}}" for value in paper)
    print(f"| {name} | {' | '.join(cells)} | {paper_cell} |", flush=True)


def print_units_table(documents: list[Document]) -> None:
    _print_header("1. Units", "Per article", "Words per unit")
    for name, paper in PAPER_UNITS.items():
        units = [getattr(document, f"{name.lower()}s") for document in documents]
        words = [
            np.mean([len(document.get_text(unit).split()) for unit in document_units])
            for document, document_units in zip(documents, units, strict=True)
        ]
        _print_row(name, np.column_stack([list(map(len, units)), words]), paper)


def _score_selections(
    examples: list[Example], selections: list[Sequence[Fact | Sentence]]
) -> np.ndarray:
    scores = [
        compute_rouge(example.reference, "\n".join(map(example.document.get_text, units)))
        for example, units in zip(examples, selections, strict=True)
    ]
    return 100 * np.array(scores)


def print_rouge_table(
    examples: list[Example], selections: Selections, title: str, *pairs: tuple[str, str]
) -> None:
    """Print the paired ROUGE differences of each (system, baseline) in `pairs`."""
    _print_header(title, "ROUGE-1", "ROUGE-2", "ROUGE-L")
    for system, baseline in pairs:
        scores = _score_selections(examples, selections[system])
        baseline_scores = _score_selections(examples, selections[baseline])
        paper = np.subtract(PAPER_ROUGE[system], PAPER_ROUGE[baseline]).tolist()
        _print_row(f"{system} minus {baseline}", scores - baseline_scores, paper, "+.1f")


def _find_fact_indices(document: Document, units: Sequence[Fact | Sentence]) -> list[int]:
    facts = enumerate(document.facts)
    return [
        index for index, fact in facts if any(unit.start <= fact.start < unit.end for unit in units)
    ]


def print_matches_table(
    examples: list[Example], selections: Selections, splitter: Splitter
) -> None:
    """A selected fact matches a reference fact if the NLI model predicts that it entails it."""
    _print_header("4. Facts that match, model-labelled", "Recall", "Precision", "F1")
    metrics = {}
    for name, paper in PAPER_MATCHES.items():
        rows = []
        for example, units in zip(examples, selections[name], strict=False):
            document, reference = example.document, splitter.split(example.reference.split("\n"))
            fact_texts = [
                document.get_text(document.facts[index])
                for index in _find_fact_indices(document, units)
            ]
            pairs = product(fact_texts, map(reference.get_text, reference.facts))
            matches = np.reshape([is_entailed(*pair) for pair in pairs], (len(fact_texts), -1))
            recall, precision = matches.any(axis=0).mean(), matches.any(axis=1).mean()
            rows.append([recall, precision, 2 * recall * precision / (recall + precision or 1)])
        metrics[name] = 100 * np.array(rows)
        _print_row(name, metrics[name], paper)
    paper = np.subtract(*PAPER_MATCHES.values()).tolist()
    _print_row("BERTSUM+fact minus BERTSUM", np.subtract(*metrics.values()), paper, "+.1f")


def print_positions_table(examples: list[Example], selections: Selections) -> None:
    _print_header("5. Percentage of selected facts", "Facts 1-5", "6-10", "11-15", "16 and later")
    for name, paper in PAPER_POSITIONS.items():
        fact_indices = [
            np.array(
                _find_fact_indices(example.document, units)[: 4 if name == "BERTSUM" else None], int
            )
            for example, units in zip(examples, selections[name], strict=True)
        ]
        counts = np.array(
            [np.bincount(np.minimum(indices // 5, 3), minlength=4) for indices in fact_indices]
        )
        _print_row(name, 100 * counts / counts.sum(axis=1).mean(), paper, ".0f")
