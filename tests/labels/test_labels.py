import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from summarizer.labels.keywords import Keywords
from summarizer.labels.oracle import select_oracle_facts, select_oracle_sentences
from summarizer.labels.prepared import PREPARED_COLUMNS, Example
from summarizer.labels.rouge import compute_rouge
from tests.samples import EXAMPLE_TEXTS, parse_marked_document

SCORER = RougeScorer(["rouge1", "rouge2", "rougeLsum"], use_stemmer=True)
WORDS = "the The mill mills running runs was ties 3,000 café İ don't a_b . \n".split(" ")
texts = st.lists(st.sampled_from(WORDS) | st.text(max_size=5), max_size=25).map(" ".join)

# Few words in many lines: the longest subsequences tie, and the tie-break changes the score.
texts |= st.text("aabbcde\n", min_size=10, max_size=60).map(" ".join)


@settings(max_examples=500)
@given(texts, texts)
def test_rouge_equals_rouge_score(reference, summary):
    expected = [score.fmeasure for score in SCORER.score(reference, summary).values()]
    assert compute_rouge(reference, summary) == pytest.approx(expected, abs=1e-12)


DOCUMENT = parse_marked_document(
    "Rain fell all day.\n"
    "The old mill closed in May{, and }swans nested on the pond.\n"
    "Twelve bakers lost their jobs."
)


def test_the_fact_oracle_matches_each_reference_fact():
    reference = parse_marked_document("Mill closed in May{ and }twelve bakers lost jobs\nZebras")
    assert select_oracle_facts(DOCUMENT, reference) == [1, 3]


def test_the_sentence_oracle_stops_when_rouge_does_not_increase():
    assert select_oracle_sentences(DOCUMENT, "Twelve bakers lost jobs") == [2]


def test_example_round_trips_through_arrow(model):
    example = Example.from_text(
        model.splitter, Keywords({}), EXAMPLE_TEXTS[0], ["Orrin gets a ferry", "Fares frozen"]
    )
    table = pa.Table.from_pylist([example.to_row()], pa.schema(PREPARED_COLUMNS))
    assert Example.from_row(table.to_pylist()[0], Keywords({})) == example
    assert example.oracle_facts


@pytest.mark.slow
def test_the_fact_oracle_beats_the_sentence_oracle(model, shared):
    gains = []
    for row in pq.read_table(shared / "data/cnndm/validation.parquet").to_pylist()[::8]:
        example = Example.from_text(model.splitter, Keywords({}), row["article"], row["highlights"])
        document, reference = example.document, example.reference
        facts = [document.facts[n] for n in example.oracle_facts]
        sentences = [document.sentences[n] for n in select_oracle_sentences(document, reference)]
        fact_summary, sentence_summary = (
            "\n".join(map(document.get_text, units)) for units in (facts, sentences)
        )
        gains.append(
            compute_rouge(reference, fact_summary)[0]
            - compute_rouge(reference, sentence_summary)[0]
        )
    assert np.mean(gains) > 2 * np.std(gains) / np.sqrt(len(gains))
