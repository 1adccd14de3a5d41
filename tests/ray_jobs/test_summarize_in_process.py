"""`factsum summarize` without Ray: printing, dry runs, and the checks that precede a job."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from summarizer.models.bundle import SHIPPED_DIRECTORY
from tests.samples import EXAMPLE_TEXTS, EXAMPLES, assert_traceable, write_summaries


@pytest.fixture(autouse=True)
def forbid_ray(monkeypatch):
    """Fail a test that reaches the point at which a job starts Ray."""
    monkeypatch.setattr(
        "ray_jobs.execution.executor.start_ray", lambda: pytest.fail("start_ray was called.")
    )


def test_standard_input_is_summarized_without_importing_ray_or_torch(model):
    script = (
        "import sys; from ray_jobs.cli.main import main; main(['summarize', '-']);"
        "assert not {'ray', 'torch', 'scipy'} & sys.modules.keys()"
    )
    stdout = subprocess.check_output(
        [sys.executable, "-c", script], input=EXAMPLE_TEXTS[0].encode()
    )
    assert stdout.decode() == f"{model.summarize(EXAMPLE_TEXTS[0])}\n"


def test_stdout_is_utf8_in_any_locale_and_escapes_control_characters():
    command = [sys.executable, "-m", "ray_jobs", "summarize", "-", "--model", "lead"]
    text, environment = "Zoë paid \x1b[2J£5.", os.environ | {"PYTHONIOENCODING": "ascii"}
    stdout = subprocess.check_output(command, input=text.encode(), env=environment)
    assert stdout.decode() == "Zoë paid \\x1b[2J£5.\n"


def test_jsonl_format_prints_traceable_rows(factsum):
    rows = map(json.loads, factsum("summarize", EXAMPLES, "--format", "jsonl")[1].splitlines())
    for row, text in zip(rows, EXAMPLE_TEXTS, strict=True):
        assert_traceable(text, row["units"])


@pytest.mark.parametrize("command", ["summarize", "prepare", "evaluate"])
def test_dry_run_prints_an_estimate_and_writes_nothing(
    factsum, corpus, small_units, tmp_path, command
):
    output_options = [] if command == "evaluate" else ["-o", tmp_path / "out"]
    status, stdout, _ = factsum(command, corpus, *output_options, "--dry-run")
    assert status == 0
    assert re.fullmatch(
        rf"{corpus}  .*kB\n1 files of .* in 5 work units, of which 5 are left to do.\n"
        r"About (5\d|6\d) rows and [\d.e-]+ core-hours, .*\n",
        stdout,
    )
    assert list(tmp_path.iterdir()) == []


def test_finished_job_is_reused_only_with_the_same_settings_and_input(factsum, tmp_path):
    (path := tmp_path / "a.txt").write_text(EXAMPLE_TEXTS[0])
    write_summaries(path, output := tmp_path / "out", "lead")
    command = ("summarize", path, "-o", output, "--model", "lead")
    assert factsum(*command)[:2] == (0, f"1 summarized into {output}, 0 rejected.\n")

    status, _, stderr = factsum(*command, "--facts", 1)
    assert status == 2
    assert "facts was None, is now 1" in stderr
    assert "model was" in factsum(*command[:-1], "facts")[2]
    path.write_text("Another text.")
    assert "a.txt has changed" in factsum(*command)[2]


@pytest.mark.parametrize("name", ["_run.json", "part-000000.parquet", "_SUCCESS"])
def test_overwrite_refuses_files_that_factsum_did_not_write(factsum, corpus, tmp_path, name):
    (tmp_path / name).write_text("{}")
    status, _, stderr = factsum("summarize", corpus, "-o", tmp_path, "--overwrite")
    assert status == 2
    assert name in stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "{}"}


def corrupt_bundle(directory, fault):
    weights, metadata = directory / "facts.safetensors", directory / "bundle.json"
    match fault:
        case "truncated":
            weights.write_bytes(weights.read_bytes()[:1000])
        case "missing":
            weights.unlink()
        case "not json":
            metadata.write_text("{")
        case "no parts":
            metadata.write_text('{"format_version": 1}')
        case "edited":
            metadata.write_text(metadata.read_text().replace('"layers"', '"layer"'))
        case "newer":
            metadata.write_text('{"format_version": 99}')


@pytest.mark.parametrize(
    "fault", ["truncated", "missing", "not json", "no parts", "edited", "newer"]
)
def test_corrupt_bundle_gives_a_one_line_error(factsum, tmp_path, fault):
    corrupt_bundle(shutil.copytree(SHIPPED_DIRECTORY, tmp_path / "bundle"), fault)
    status, stdout, stderr = factsum("summarize", EXAMPLES, "--model", tmp_path / "bundle")
    assert (status, stdout, stderr.count("\n")) == (2, "", 1)
    assert str(tmp_path / "bundle") in stderr
    assert ("Upgrade factsum" if fault == "newer" else "is damaged") in stderr


@pytest.mark.parametrize("output_options", [[], ["-o", "out"]])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.txt"], "no file at absent.txt"),
        (["a.csv"], "The fields are: 'key', 'body'"),
        (["a.csv", "--text-field", "body", "--model", "absent"], "no model bundle at absent"),
        (["a.csv", "--text-field", "body", "--format", "jsonl", "--keep", "kye"], "'key', 'body'"),
    ],
)
def test_invalid_input_gives_a_one_line_error(
    factsum, monkeypatch, tmp_path, arguments, cause, output_options
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("key,body\n1,Some text.\n")
    status, stdout, stderr = factsum("summarize", *arguments, *output_options)
    assert (status, stdout, stderr.count("\n")) == (2, "", 1)
    assert cause in stderr


def test_empty_file_gives_a_one_line_error(factsum, tmp_path):
    (tmp_path / "empty.txt").touch()
    status, stdout, stderr = factsum("summarize", tmp_path / "empty.txt")
    assert (status, stdout, stderr.count("\n")) == (2, "", 1)
    assert "nothing to summarize" in stderr
