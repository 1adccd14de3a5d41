import json
import shutil

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from sklearn.feature_extraction.text import TfidfVectorizer

from summarizer.labels.groups import GroupLabel, compute_group_labels
from summarizer.labels.keywords import Keywords
from summarizer.labels.rouge import LcsMatcher, tokenize_terms
from summarizer.training.data import PreparedData
from tests.samples import EXAMPLE_TEXTS, make_articles, parse_marked_document, write_corpus

DOCUMENT = parse_marked_document(
    "The mill in Averby closed on Monday.\n"
    "The weather was mild.\n"
    "Bruno Tesh owned the mill.\n"
    "Twelve bakers lost their jobs.\n"
    "A brass band played."
)
KEYWORDS = Keywords({"the": 1.0})
TEXTS = st.lists(st.sampled_from("a b c d e".split()), min_size=1, max_size=80)


@given(TEXTS, TEXTS)
def test_lcs_length_matches_rouge_score(reference, summary):
    recall = RougeScorer(["rougeL"]).score(" ".join(reference), " ".join(summary))["rougeL"].recall
    assert LcsMatcher(reference).compute_lcs_length(summary) == round(recall * len(reference))


def test_keywords_are_the_twelve_that_scikit_learn_scores_highest():
    fitted = TfidfVectorizer(analyzer=tokenize_terms).fit(EXAMPLE_TEXTS)
    for text in EXAMPLE_TEXTS:
        weights = fitted.transform([text]).toarray()[0]
        keyword_weights = [
            weights[fitted.vocabulary_[stem]]
            for stem in Keywords.fit(EXAMPLE_TEXTS).extract_stems(text)
        ]
        assert sorted(keyword_weights) == pytest.approx(sorted(weights)[-12:], abs=1e-4)


@pytest.mark.parametrize(
    ("line", "group"),
    [
        ("The mill closed on Monday", [0]),
        ("Tesh's mill in Averby closed", [0, 2]),
        # At most three sentences. On a tie, the earlier one.
        ("Twelve bakers lost jobs as Tesh closed, and the band played", [3, 2, 4]),
    ],
)
def test_sentences_are_added_until_the_keywords_are_covered(line, group):
    assert compute_group_labels(DOCUMENT, [line], KEYWORDS) == [GroupLabel(line, group, group[0])]


def test_group_without_keywords_is_the_best_match():
    rare = " ".join(f"word{index}" for index in range(12))
    labels = compute_group_labels(
        DOCUMENT, [rare, "the weather"], Keywords({"the": 1, "weather": 1, "x": 9})
    )
    assert labels == [GroupLabel("the weather", [1], 1)]


def test_stored_tf_idf_is_reused_for_added_files(ray, factsum, corpus, tmp_path):
    output_directory = tmp_path / "out"
    assert "60 prepared" in factsum("prepare", corpus, "-o", output_directory)[1]
    stored = (output_directory / "_keywords.json").read_bytes()
    assert (
        json.loads(stored)["idf"] == Keywords.fit([r["highlights"] for r in make_articles(60)]).idf
    )
    more = write_corpus(tmp_path / "more.jsonl", make_articles(5, seed=3))
    assert "65 prepared" in factsum("prepare", corpus, more, "-o", output_directory)[1]
    assert (output_directory / "_keywords.json").read_bytes() == stored


def test_data_of_format_1_gets_its_groups_when_it_is_read(prepared, tmp_path):
    old = shutil.copytree(prepared, tmp_path / "old")
    (old / "_writer.json").unlink()
    for path in old.glob("_*.json"):
        metadata = json.loads(path.read_text()) | {"format_version": 1}
        path.write_text(
            json.dumps({k: v for k, v in metadata.items() if k not in ("id", "dropped")})
        )
    for path in old.glob("*.parquet"):
        pq.write_table(pq.read_table(path).drop_columns("groups"), path)
    migrated, current = (
        PreparedData.open([str(f)]).read().take(range(60)) for f in (old, prepared)
    )
    assert migrated == current
    assert all(example.groups for example in migrated)
