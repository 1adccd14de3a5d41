"""From a pipeline file to its steps, and running them."""

import shlex
from pathlib import Path

import pytest

from ray_jobs.cli.parser import parse_command
from ray_jobs.commands.configs import PipelineConfig
from ray_jobs.pipeline.steps import Pipeline, format_command
from summarizer.io import storage
from tests.samples import read_rows

ROOT = Path(__file__).parents[2]
PREPARE_TABLE = 'out = "o"\nprepare.train = "a.csv"\n'


def read_steps(directory, text, **options):
    (directory / "p.toml").write_text(text)
    return Pipeline.read(PipelineConfig(pipeline=str(directory / "p.toml"), **options)).steps


def test_dry_run_prints_the_commands_of_the_papers_pipeline(factsum):
    status, output, _ = factsum("run", ROOT / "cluster/papers.toml", "--gpus", 4, "--dry-run")
    hub = "hub/datasets/abisee/cnn_dailymail/3.0.0/"
    validation = "--validation=prepared/validation"
    assert status == 0
    assert output.replace("s3://my-bucket/papers/", "").replace(hub, "").splitlines() == [
        f"factsum {command} --gpus=4"
        for command in [
            "prepare 'train-*.parquet' --out=prepared/train --parser=stanza",
            "prepare 'validation-*.parquet' --out=prepared/validation --parser=stanza",
            f"train facts prepared/train --out=models/facts {validation} --recipe=paper",
            f"train rewriter prepared/train --out=models/rewriter {validation} "
            "--from=models/facts/bundle --from-scratch --recipe=paper",
            f"train groups prepared/train --out=models/groups {validation} "
            "--from=models/rewriter/bundle --from-scratch --recipe=paper",
            "evaluate 'test-*.parquet' "
            "--model=models/facts/bundle --model=models/groups/bundle --no-guard",
            "summarize 'test-*.parquet' --out=summaries --model=models/facts/bundle",
        ]
    ]


def test_printed_command_parses_to_the_same_step(tmp_path):
    text = f"""{PREPARE_TABLE}
        prepare.encoding = "cp1252"
        prepare.input-format = "csv"
        train = {{steps = 5, facts.from = "facts", groups.base = ["b 1", "b 2"]}}
        evaluate = {{inputs = "it's.csv", by = "$HOME", json = true, max_rejects = 0.00001}}
        summarize = {{inputs = ["a", "b"], keep = "-x", words = 60, no_guard = false}}
        """
    steps = read_steps(tmp_path, text, workers=3, overwrite=True)
    assert [parse_command(shlex.split(format_command(step))[1:]) for step in steps] == steps
    prepare, facts, groups, evaluate, summarize = steps
    assert (prepare.job.encoding, prepare.job.input_format) == ("cp1252", "csv")
    assert (facts.steps, facts.start_from) == (5, "facts")
    assert (groups.steps, groups.start_from) == (5, "o/models/facts/bundle")
    assert evaluate.job.max_rejects == 0.00001
    assert (summarize.keep, summarize.summary.words, summarize.overwrite) == (("-x",), 60, True)
    assert {step.job.workers for step in steps} == {3}


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("rewriter = {}", False),
        ("rewriter.recipe = 'paper'", True),
        ("rewriter = {recipe = 'paper', from = 'fusion'}", False),
        ("rewriter = {recipe = 'paper', from_scratch = false}", False),
    ],
)
def test_chained_component_with_a_recipe_trains_from_scratch(tmp_path, table, expected):
    steps = read_steps(tmp_path, f"{PREPARE_TABLE}[train]\nfacts = {{}}\n{table}")
    assert steps[-1].from_scratch is expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("out = ", "Invalid value"),
        ('prepare.train = "a.csv"', 'it needs out = "DIRECTORY"'),
        ('out = "o"\n[sumarize]', "its tables are prepare, train"),
        ('out = "o"\nsummarize = 1', "summarize must be a table"),
        ('out = "o"\n[summarize]', '[summarize] needs inputs = "PATH"'),
        ('out = "o"\n[train.facts]', "training needs [prepare]"),
        *(
            (f"{PREPARE_TABLE}{line}", cause)
            for line, cause in [
                ("prepare.out = 'b'", "[prepare] cannot set out"),
                ("train.facts.steps = 0", "in [train.facts], steps: '0' is not a positive"),
                ("train.facts.steps = [1, 2]", "steps: [1, 2] is not a string or a number"),
                ("train.facts.validation = 'a.csv'", "validation belongs in [prepare]"),
                ("train.facts.recipe = 'r.toml'", "There is nothing at r.toml"),
                ("summarize = {inputs = 'a.csv', wrds = 3}", "key wrds; the closest is words"),
                ("summarize = {inputs = 'a.csv', facts = 1, words = 3}", "in [summarize]: "),
                ("summarize = {inputs = 'a.csv', format = 'xml'}", "not one of parquet, jsonl"),
                ("summarize = {inputs = 'a.csv', no_guard = 1}", "1 is not true or false"),
                ("summarize = {inputs = 'a.csv', encoding = 'utf-99'}", "utf-99"),
                ("summarize = {inputs = 'a.csv', input_format = 'xls'}", "xls"),
                ("summarize.inputs = 'b.csv'", "There is nothing at b.csv"),
            ]
        ),
    ],
)
def test_invalid_table_is_refused_before_any_step(factsum, tmp_path, monkeypatch, text, cause):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("text,summary\nThe mill closed.,It closed.\n")
    Path("p.toml").write_text(text, encoding="utf-8-sig")
    status, _, message = factsum("run", "p.toml")
    assert (status, message.count("\n")) == (2, 1)
    assert cause in message
    assert not Path("o").exists()


def test_hub_files_are_copied_and_finished_steps_skipped(
    ray, factsum, corpus, tmp_path, monkeypatch
):
    from fsspec.implementations.dirfs import DirFileSystem

    monkeypatch.setattr("huggingface_hub.HfFileSystem", lambda: DirFileSystem(str(tmp_path)))
    storage.write_atomic(f"{tmp_path}/datasets/a/b/test-0.jsonl", corpus.read_bytes())
    output_directory, pipeline = f"{tmp_path}/out", tmp_path / "p.toml"
    table = 'inputs = "hf://datasets/a/b/test-*.jsonl"\nmodel = "lead"\nlimit = 9\n'
    pipeline.write_text(f'out = "{output_directory}"\n[summarize]\n{table}[evaluate]\n{table}')
    status, output, _ = factsum("run", pipeline)
    assert (status, len(read_rows(f"{output_directory}/summaries"))) == (0, 9)
    assert "All: 9 documents" in output
    files = storage.list_files(output_directory)
    assert factsum("run", pipeline, "--workers", 1)[:2] == (0, output)
    assert storage.list_files(output_directory) == files
    pipeline.write_text(pipeline.read_text().removesuffix("9\n") + "5")
    assert "All: 5 documents" in factsum("run", pipeline)[1]


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["--", "status", "out"], "After -- comes a command"),
        (["--", "summarize", "-"], "no standard input"),
        (["--", "summarize", "s3://key:hidden@bucket/a"], "cannot hold keys"),
        (["--address", "http://a:hidden@127.0.0.1:1", "--", "summarize", "a"], "no password"),
        (["--address", "127.0.0.1:1", "--", "summarize", "a"], "No Ray cluster responds"),
    ],
)
def test_invalid_submission_is_refused(ray, factsum, monkeypatch, argv, cause):
    monkeypatch.setenv("RAY_API_SERVER_ADDRESS", "http://127.0.0.1:1")
    status, _, message = factsum("submit", *argv)
    assert (status, message.count("\n")) == (2, 1)
    assert cause in message
    assert "hidden" not in message
