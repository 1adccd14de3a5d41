"""Queries and fact scores, in Python and in the command."""

import json

import pyarrow as pa
import pytest

from summarizer import InputError, Summarizer
from summarizer.corpus.fields import Fields
from summarizer.corpus.reader import Record
from summarizer.models.registry import ModelConfig
from summarizer.models.relevance import compute_relevance
from summarizer.options import SummaryOptions
from summarizer.stages.summarize import SummarizeStage
from summarizer.text.constraints.dependencies import SegmentGraph

TEXT = """\
Harlow council voted on Monday to close the Tanner Street bridge to all traffic for six months.

Engineers found deep cracks in two piers during a routine inspection.

Buses will follow a diversion along the river, which adds ten minutes to each journey.

Shop owners on Tanner Street expect to lose a third of all customers.

A regional insurance fund will pay for the repairs.

Dana Tesh bought a steam organ from a museum in Ostend. It plays forty waltzes.
"""
ANSWERS = {
    "Who pays for the repairs?": "insurance fund",
    "How long is the bus diversion?": "ten minutes",
    "crack": "two piers",
}


@pytest.mark.parametrize("name", ["model", "fusion"])
@pytest.mark.parametrize(("query", "answer"), ANSWERS.items())
def test_summary_contains_the_answer(request, name, query, answer):
    summary = request.getfixturevalue(name).summarize(TEXT, query=query, words=16)
    assert answer in summary.text
    assert summary.flags == []


def test_answer_keeps_its_antecedent_and_is_flagged_if_both_do_not_fit(model):
    expected = "Dana Tesh bought a steam organ from a museum in Ostend.\nIt plays forty waltzes."
    for word_limit, flags in ((15, []), (10, ["over_budget"])):
        summary = model.summarize(TEXT, query="How many waltzes?", words=word_limit)
        assert (summary.text, summary.flags) == (expected, flags)


def test_salience_fills_the_rest_of_the_budget(model):
    summary = model.summarize(TEXT, query="insurance", words=28)
    assert summary.text.startswith("Harlow council voted")
    assert "insurance fund" in summary.text


@pytest.mark.parametrize("query", ["zeppelin", "What is it?"])
def test_query_without_a_match_gives_the_plain_summary(model, query):
    assert model.summarize(TEXT, query=query, words=40) == model.summarize(TEXT, words=40)


def test_answer_type_breaks_a_lexical_tie(model):
    text = "The mill was sold in great haste.\n\nThe mill was sold in March 1987."
    relevance = compute_relevance(SegmentGraph(model.splitter.split(text)), "When was it sold?")
    assert relevance[1] > 2 * relevance[0] > 0


@pytest.mark.parametrize("name", ["model", "fusion"])
def test_query_applies_to_a_text_that_is_not_english(request, name):
    answer = "Die Kosten der Reparatur trägt eine regionale Versicherung."
    text = (
        "Der Stadtrat hat am Montag beschlossen, die alte Brücke für sechs Monate zu sperren. "
        "Bei einer Prüfung haben die Ingenieure tiefe Risse in zwei Pfeilern gefunden. "
        f"Die Busse fahren in dieser Zeit auf einer Umleitung am Fluss entlang. {answer}"
    )
    summary = request.getfixturevalue(name).summarize(text, query="Reparatur", words=9)
    assert (summary.text, summary.flags) == (answer, ["not_english"])


@pytest.mark.parametrize("query", ["", " ? ", 7])
def test_unusable_query_is_refused(model, query):
    with pytest.raises(InputError, match="The query"):
        model.summarize(TEXT, query=query)


def test_option_that_a_model_cannot_apply_is_refused(fusion):
    lead = Summarizer.load("lead")
    with pytest.raises(InputError, match="whatever the query"):
        lead.summarize(TEXT, query="bridge")
    for summarizer in (lead, fusion):
        with pytest.raises(InputError, match="does not score facts"):
            summarizer.score(TEXT)


def test_score_lists_every_fact_with_the_score_of_its_unit(model):
    scored_facts = model.score(TEXT)
    expected = [
        (fact.start, fact.end, index)
        for index, sentence in enumerate(model.split(TEXT))
        for fact in sentence.facts
    ]
    assert [(fact.start, fact.end, fact.sentence_index) for fact in scored_facts] == expected
    for unit in model.summarize(TEXT).units:
        start = unit.spans[0].start
        assert [unit.score] == [f.score for f in scored_facts if f.start <= start < f.end]


def test_scores_column_matches_the_schema():
    config = ModelConfig.from_name_or_path("facts")
    stage = SummarizeStage(model=config, options=SummaryOptions(scores=True))
    stage.load()
    stage.setup()
    rows = stage.process_batch([Record(file="a", row=0, text=TEXT)]).rows
    assert rows[0]["scores"]
    assert pa.Table.from_pylist(rows, stage.schema).to_pylist() == rows
    assert "scores" not in SummarizeStage(model=config).schema.names


def test_query_field_gives_each_row_its_query_and_rejects_a_row_without_one(
    factsum, tmp_path, caplog
):
    rows = [{"text": TEXT, "question": query} for query in (*ANSWERS, "", None)] + [{"text": TEXT}]
    path = tmp_path / "rows.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    arguments = ["--query-field=question", "--words=16", "--format=jsonl", "--max-rejects=0.5"]
    status, stdout, stderr = factsum("summarize", path, *arguments)
    assert status == 0
    for line, answer in zip(stdout.splitlines(), ANSWERS.values(), strict=True):
        assert answer in json.loads(line)["summary"]
    messages = caplog.text or stderr
    assert messages.count("The query is empty") == 2
    assert "No field is named 'question'" in messages


def test_query_field_is_in_the_fingerprint_only_when_set():
    assert Fields(query="question").get_fingerprint()["fields"]["query"] == "question"
    assert "query" not in Fields().get_fingerprint()["fields"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("summarize --query=a --query-field=b", "only one of --query and --query-field"),
        ("summarize --query-field=b --model=lead", "whatever the query"),
        ("summarize --scores", "Add -o OUT or --format jsonl"),
        ("evaluate --scores", "evaluate writes none"),
    ],
)
def test_command_refuses_an_option_that_it_would_ignore(factsum, corpus, arguments, cause):
    status, _, stderr = factsum(*arguments.split(), corpus)
    assert status == 2
    assert cause in stderr
