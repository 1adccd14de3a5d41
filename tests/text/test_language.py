"""Text that is not English is flagged, and gets whole, unchanged sentences."""

import pyarrow.parquet as pq
import pytest

from summarizer.text.language import is_english
from summarizer.text.word_count import count_words
from tests.group_samples import FIRE_REPORTS, SENTENCES_BY_LANGUAGE, join_sentences


@pytest.mark.parametrize("language", SENTENCES_BY_LANGUAGE)
def test_summary_has_whole_sentences_within_the_limit(model, language):
    text, sentences = join_sentences(language), SENTENCES_BY_LANGUAGE[language]
    assert [text[s.start : s.end] for s in model.split(text)] == sentences
    assert model.summarize(text, words=500).text.split("\n") == sentences
    summary = model.summarize(text, words=18)
    assert summary.flags == ["not_english"]
    assert set(summary.text.split("\n")) < set(sentences)
    assert count_words(summary.text) <= 18


def test_thai_is_divided_at_spaces(model):
    sentence = "เมื่อคืนวันอังคารโรงงานกระดาษฮาร์วิกถูกไฟไหม้จนเสียหายทั้งหมดและไม่มีผู้ได้รับบาดเจ็บ"
    assert model.summarize(" ".join([sentence] * 5), words=25).text == sentence


def test_given_sentence_boundaries_are_preserved(model):
    sentences = ["Die Fabrik schließt am 3.", "Niemand wollte die Maschinen kaufen"]
    assert model.summarize(sentences, words=50).text.split("\n") == sentences


def test_fusion_returns_the_lead(fusion):
    french, english = fusion.summarize_many([join_sentences("fr"), FIRE_REPORTS[0]], facts=2)
    assert french.text.split("\n") == SENTENCES_BY_LANGUAGE["fr"][:2]
    assert (french.flags, english.flags) == (["not_english"], [])
    assert "Harwick" in english.text


@pytest.mark.parametrize("transform", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    "text",
    [
        "OK",
        "12 345",
        "Mill closed.",
        "Juan Pérez visits São Paulo café.",
        "Mayor resigns amid bribery probe, council calls snap election",
        "Patient denies fever, nausea, dyspnea. Prescribed amoxicillin 500 mg twice daily.",
        "def load(path): return json.loads(open(path).read())",
        f"{FIRE_REPORTS[0]} “{SENTENCES_BY_LANGUAGE['fr'][0]}” {FIRE_REPORTS[1]}",
        f"A sign read “{SENTENCES_BY_LANGUAGE['zh'][3]}” near the gate of the mill.",
    ],
)
def test_english_is_not_flagged(text, transform):
    assert is_english(transform(text))


def test_no_validation_document_is_flagged(shared):
    paths = list((shared / "data").rglob("validation.parquet"))
    assert paths
    for path in paths:
        table = pq.read_table(path)
        for text in table["article" if "article" in table.column_names else "text"].to_pylist():
            assert is_english(text if isinstance(text, str) else "\n".join(text)), path


@pytest.mark.parametrize(
    "text, expected", [("a b", 2), ("naïve café", 2), ("工厂关闭了。", 3), ("工厂 mill", 2)]
)
def test_count_words(text, expected):
    assert count_words(text) == expected
