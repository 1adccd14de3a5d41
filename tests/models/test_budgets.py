"""Budgets of every kind, the default length and headings, for each model."""

import pickle
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from summarizer import InputError, Summarizer
from summarizer.display.highlighting import map_units_to_lines
from summarizer.models.length import choose_limit
from summarizer.models.registry import ModelConfig
from summarizer.options import SummaryOptions
from summarizer.stages.summarize import SummarizeStage
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.document import Document
from summarizer.text.rendering import render_lines
from tests.samples import EXAMPLE_TEXTS

PARAGRAPHS = [paragraph for text in EXAMPLE_TEXTS for paragraph in text.strip().split("\n\n")]
HEADINGS = [f"Topic {letter}" for letter in "ABCDEFGH"[: len(EXAMPLE_TEXTS)]]
REPORT = "\n\n".join(
    f"{h}\n\n{text.strip()}" for h, text in zip(HEADINGS, EXAMPLE_TEXTS, strict=True)
)
texts = st.lists(st.sampled_from(PARAGRAPHS), min_size=1, max_size=6, unique=True).map("\n\n".join)
budgets = st.one_of(
    st.tuples(st.just("words"), st.integers(1, 200)),
    st.tuples(st.just("facts"), st.integers(1, 12)),
    st.tuples(st.just("ratio"), st.floats(0.001, 1)),
    st.tuples(st.just("tokens"), st.integers(1, 400)),
)


@pytest.fixture(scope="module")
def lead():
    return Summarizer.load("lead")


@pytest.fixture(scope="module")
def tokenizer():
    """A byte-level BPE whose merges can span a line break, so that lines are not additive."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=600, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(EXAMPLE_TEXTS, trainer)
    return tokenizer


def save_tokenizer(tokenizer, directory):
    """Save with truncation enabled, as many hub files are. It must not cap the count."""
    saved = Tokenizer.from_str(tokenizer.to_str())
    saved.enable_truncation(8)
    directory.mkdir(exist_ok=True)
    saved.save(str(directory / "tokenizer.json"))
    return directory


@pytest.fixture(scope="module")
def tokenizer_directory(tokenizer, tmp_path_factory):
    return save_tokenizer(tokenizer, tmp_path_factory.mktemp("tokenizer"))


@pytest.mark.parametrize(
    ("name", "example_count"),
    [("model", 40), ("lead", 20), pytest.param("fusion", 10, marks=pytest.mark.slow)],
)
def test_budget_is_exceeded_only_with_the_flag(
    request, name, example_count, tokenizer, tokenizer_directory
):
    summarizer = request.getfixturevalue(name)
    queries = st.none() if name == "lead" else st.none() | st.just("Who pays for the ferry?")

    @settings(max_examples=example_count)
    @given(texts | st.just(REPORT), budgets, queries)
    def check_budget(text, budget, query):
        kind, value = budget
        directory = tokenizer_directory if kind == "tokens" else None
        summary = summarizer.summarize(text, **{kind: value}, tokenizer=directory, query=query)
        used = {
            "words": len(summary.text.split()),
            "facts": len(summary.units),
            "ratio": len(summary.text.split()) / len(text.split()) - 1e-9,
            "tokens": len(tokenizer.encode(summary.text)),
        }
        assert summary.text
        assert summary.flags == (["over_budget"] if used[kind] > value else [])

    check_budget()


@settings(max_examples=40)
@given(texts, st.sampled_from(["words", "ratio", "tokens"]), st.floats(0.2, 0.95))
def test_budget_is_filled_if_any_set_of_passages_can(model, tokenizer_directory, text, kind, share):
    """The reference search tries each set of up to four passages that has the best-scored unit."""
    document = model.splitter.split(text)
    word_count = len(text.split())
    value = {"words": word_count, "ratio": 1, "tokens": 2 * word_count}[kind] * share
    options = SummaryOptions(
        **{kind: value if kind == "ratio" else max(int(value), 1)},
        tokenizer=tokenizer_directory if kind == "tokens" else None,
    )
    limit, summary = options.compute_limit(document), model.summarize(text, **options.to_keywords())
    if summary.flags or limit.measure_length(summary.text) >= 0.9 * limit.max_length:
        return
    graph = SegmentGraph(document)
    passages = {index: graph.compute_passage(index) for index in range(len(graph.segments))}
    selectable = {p for index, p in passages.items() if graph.is_selectable(index, p)}
    main_offset = max(summary.units, key=lambda unit: unit.score).spans[0].start
    main_segment = graph.find_segment(int(document.tokens.find_indices([main_offset])[0]))
    for subset in (subset for count in range(4) for subset in combinations(selectable, count)):
        lines = render_lines(graph, passages[main_segment].union(*subset))
        assert not limit.is_filled(limit.measure_length("\n".join(lines)), 1)


def test_fusion_fills_a_word_limit(fusion):
    for summary in fusion.summarize_many(EXAMPLE_TEXTS, words=60):
        assert 54 <= len(summary.text.split()) <= 60


@pytest.mark.parametrize(
    ("word_count", "expected"), [(700, None), (2_000, None), (6_000, 300), (500_000, 1_000)]
)
def test_default_length_grows_beyond_news(word_count, expected):
    assert choose_limit(Document("word " * word_count, []), SummaryOptions()).words == expected


def test_default_summary_of_a_6000_word_report_has_200_to_400_words(model, shared):
    import pyarrow.parquet as pq

    reports = pq.read_table(shared / "data/domains/crs_reports/validation.parquet")["text"]
    report = min(reports.to_pylist(), key=lambda text: abs(len(text.split()) - 6_000))
    summary = model.summarize(report)
    assert 200 <= len(summary.text.split()) <= 400
    assert summary.flags == []


@pytest.mark.parametrize("name", ["model", "fusion"])
def test_long_summary_has_each_line_below_its_heading(request, name):
    summarizer = request.getfixturevalue(name)
    summary = summarizer.summarize(REPORT, words=250)
    lines = summary.text.split("\n")
    line_indices = list(map_units_to_lines(summary.text, [unit.text for unit in summary.units]))
    assert sorted(set(line_indices)) == list(range(len(lines)))
    printed = []
    for line_index, unit in zip(line_indices, summary.units, strict=True):
        span = unit.spans[-1]
        if lines[line_index].startswith("## "):
            printed.append(REPORT[span.start : span.end])
            assert lines[line_index] == f"## {printed[-1]}"
        else:
            assert printed[-1] == [h for h in HEADINGS if REPORT.index(h) < span.start][-1]
    assert len(printed) == len(set(printed)) > 1
    assert 225 <= len(summary.text.split()) <= 250
    assert "##" not in summarizer.summarize(REPORT, words=100).text


def test_stage_carries_its_tokenizer_and_fingerprints_its_content(tokenizer, tmp_path):
    def create_stage(tokenizer, name):
        options = SummaryOptions(tokens=90, tokenizer=save_tokenizer(tokenizer, tmp_path / name))
        return SummarizeStage(model=ModelConfig.from_name_or_path("lead"), options=options)

    stage = create_stage(tokenizer, "first")
    assert stage.get_fingerprint() == create_stage(tokenizer, "copy").get_fingerprint()
    other = create_stage(Tokenizer(models.BPE()), "other")
    assert stage.get_fingerprint() != other.get_fingerprint()
    (tmp_path / "first" / "tokenizer.json").unlink()
    limit = pickle.loads(pickle.dumps(stage)).options.compute_limit(Document(REPORT, []))
    assert limit.measure_length(REPORT) == len(tokenizer.encode(REPORT))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ratio": 0}, "ratio must be above 0"),
        ({"ratio": 20}, "at most 1, not 20"),
        ({"ratio": float("nan")}, "ratio must be"),
        ({"words": True}, "words must be an integer"),
        ({"ratio": 0.2, "words": 9}, "only one of words and ratio"),
        ({"tokens": 9}, "tokens and tokenizer together"),
        ({"tokenizer": "gpt2"}, "tokens and tokenizer together"),
        ({"tokens": 9, "tokenizer": 3}, "hub name or a directory, not int"),
    ],
)
def test_invalid_budget_is_refused(lead, options, cause):
    with pytest.raises(InputError, match=cause):
        lead.summarize(EXAMPLE_TEXTS[0], **options)


@pytest.mark.parametrize("content", [None, "{"])
def test_unusable_tokenizer_directory_is_refused(lead, tmp_path, content):
    if content:
        (tmp_path / "tokenizer.json").write_text(content)
    with pytest.raises(InputError, match=r"Cannot read tokenizer\.json"):
        lead.summarize(EXAMPLE_TEXTS[0], tokens=9, tokenizer=tmp_path)
