"""From the command line to a config."""

import shlex
import subprocess
import sys
from dataclasses import fields

import pytest

from ray_jobs.cli.main import main
from ray_jobs.cli.parser import parse_command
from ray_jobs.commands.configs import InferenceOptions, SummarizeConfig
from ray_jobs.execution.job_config import JobConfig
from summarizer.options import SummaryKeywords, SummaryOptions

COMMANDS = "summarize prepare train evaluate run report submit status stop".split()


def capture_help(capsys, *argv):
    with pytest.raises(SystemExit, match="0"):
        main(list(argv))
    return capsys.readouterr().out


@pytest.mark.parametrize("command", COMMANDS)
def test_help_example_parses(capsys, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "200")
    example = capture_help(capsys, command, "--help").partition("example: factsum ")[2]
    assert parse_command(shlex.split(example)).command == command


def test_help_imports_no_heavy_package():
    script = (
        "import sys; from ray_jobs.cli.main import main; from ray_jobs.cli.parser import"
        " build_parser; build_parser().format_help();"
        "print(*{'numpy', 'pyarrow', 'ray', 'torch', 'boto3'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


def test_arguments_fill_nested_configs():
    command = "summarize a b -o out --keep x --keep y --words 9 --no-guard --gpus 0 --encoding gbk"
    assert parse_command(command.split()) == SummarizeConfig(
        inputs=("a", "b"),
        out="out",
        keep=("x", "y"),
        summary=SummaryOptions(words=9),
        inference=InferenceOptions(no_guard=True),
        job=JobConfig(gpus=0, encoding="gbk"),
    )


def test_every_summary_option_is_a_keyword_of_the_python_interfaces():
    assert SummaryKeywords.__optional_keys__ == {field.name for field in fields(SummaryOptions)}


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--words=0", "--words: '0' is not a positive integer"),
        ("--gpus=-1", "--gpus: '-1' is not a non-negative integer"),
        ("--max-rejects=1.5", "--max-rejects: '1.5' is not a fraction"),
        ("--max-rejects=nan", "--max-rejects: 'nan' is not a fraction"),
        ("--precision=fp16", "--precision: invalid choice"),
        ("--\x1b[2J", "unrecognized arguments: --\\x1b[2J"),
    ],
)
def test_invalid_argument_is_a_usage_error(capsys, option, cause):
    with pytest.raises(SystemExit, match="2"):
        main(["summarize", "a.txt", option])
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("summarize a.txt --facts 1 --words 9", "only one of facts and words"),
        ("summarize a.txt --format parquet", "Parquet cannot be printed"),
        ("summarize a.txt --dry-run", "Add -o OUT"),
        ("summarize a.txt --keep url", "Add -o OUT or --format jsonl"),
        ("summarize - a.txt", "Pass it as the only input"),
        ("summarize - -o out", "without -o"),
        ("prepare - -o out", "no standard input"),
        ("evaluate -", "no standard input"),
        ("train facts a.csv --validation - -o out", "no standard input"),
    ],
)
def test_conflicting_options_are_refused(factsum, command, cause):
    status, output, message = factsum(*command.split())
    assert (status, output, message.count("\n")) == (2, "", 1)
    assert cause in message


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("su", "summarize submit"),
        ("summarize a.txt --wo", "--words --workers"),
        ("summarize ne", "news.csv"),
        ("summarize a.txt -o ne", "news.csv"),
        ("train g", "groups"),
    ],
)
def test_bash_completion(capsys, tmp_path, prefix, expected):
    (tmp_path / "news.csv").touch()
    script = capture_help(capsys, "--completion", "bash") + (
        f"COMP_WORDS=(factsum {prefix}); COMP_CWORD={len(prefix.split())}\n"
        "_shtab_factsum; echo ${COMPREPLY[@]}"
    )
    shell = subprocess.run(["bash"], input=script, cwd=tmp_path, text=True, stdout=subprocess.PIPE)
    assert shell.stdout.split() == expected.split()
