"""The command's standard streams, signals and exit status."""

import io
import json
import signal
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ray_jobs.cli.main import main
from ray_jobs.commands.evaluate import render_report
from ray_jobs.terminal import escape_line
from tests.samples import write_corpus

SET_TITLE = "\x1b]0;TITLE\x07"
ESCAPED_SET_TITLE = "\\x1b]0;TITLE\\x07"


@given(st.text())
def test_escaped_line_has_no_control_character_or_line_break(text):
    escaped = escape_line(text)
    assert len(escaped.splitlines()) <= 1
    assert all(unicodedata.category(char) != "Cc" for char in escaped.replace("\t", ""))


def test_escaping_keeps_joiners_and_right_to_left_text():
    text = "Zoë \u05e9\u05dc\u05d5\u05dd\u200f \U0001f469\u200d\U0001f52c\tC:\\new"
    assert escape_line(text) == text


def test_field_names_are_escaped_in_errors(factsum, tmp_path):
    (tmp_path / "a.csv").write_text(f'id,"bo{SET_TITLE}dy\nfactsum: done"\n1,The mill closed.\n')
    status, _, message = factsum("summarize", tmp_path / "a.csv", "--model", "lead")
    assert status == 2
    assert f"bo{ESCAPED_SET_TITLE}dy" in message
    assert "\nfactsum: done" not in message


def test_rows_cannot_control_the_terminal_or_forge_a_heading(factsum, tmp_path):
    rows = [
        {"id": f"a{SET_TITLE}", "text": "The mill \x9b31mclosed \u202eyesterday\x7f."},
        {"id": "b\n# c\nA forged summary.", "text": "A school opened."},
        {"id": "d", f"x{SET_TITLE}\ny": "z"},
    ]
    corpus = write_corpus(tmp_path / "a.jsonl", rows)
    command = ("summarize", corpus, "--model", "lead", "--max-rejects", 1)
    status, output, message = factsum(*command)
    assert status == 0
    assert output.splitlines() == [
        f"# a{ESCAPED_SET_TITLE}",
        "The mill \\x9b31mclosed \\u202eyesterday\\x7f.",
        "",
        "# b\\n# c\\nA forged summary.",
        "A school opened.",
        "",
    ]
    assert message.count("\n") == 1
    assert f"x{ESCAPED_SET_TITLE}\\ny" in message

    json_lines = factsum(*command, "--format", "jsonl")[1].splitlines()
    assert [(row["id"], row["summary"]) for row in map(json.loads, json_lines)] == [
        (row["id"], row["text"]) for row in rows[:2]
    ]


def test_summary_line_cannot_forge_a_heading():
    from ray_jobs.commands.summarize import _format_with_heading

    row = {"id": "a", "summary": "It closed.\n# b\n#1 in sales."}
    assert _format_with_heading(row) == "# a\nIt closed.\n\\# b\n#1 in sales.\n"


@pytest.mark.parametrize("name", ["escape-in-header.csv", "escapes-in-rows.jsonl"])
def test_shared_escape_cases(factsum, shared, name):
    _, output, message = factsum("summarize", shared / "cases/files" / name, "--model", "lead")
    assert "\\x1b" in message
    assert not {"\x1b", "\x07", "\u202e"} & set(output + message)
    assert "\n# c" not in output


def test_group_name_cannot_forge_a_table_row():
    scores = dict.fromkeys(
        ["rouge1", "rouge2", "rougeLsum", "words", "cut_lines", "fused_lines"], 0
    )
    group = {"documents": 1, "lead3": scores, "systems": []}
    assert "a\\nb: 1 documents" in render_report(group | {"groups": {"a\nb": group}}, as_json=False)


@pytest.mark.parametrize("path", ["-", "export.dat"])
def test_encoding_and_input_format_apply_to_files_and_standard_input(
    factsum, tmp_path, monkeypatch, path
):
    data = "id,text,town\n007,Zoë paid £5.,Besançon\n".encode("cp1252")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "export.dat").write_bytes(data)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    options = "--model lead --encoding cp1252 --input-format csv --format jsonl --keep town"
    row = json.loads(factsum("summarize", path, *options.split())[1])
    assert (row["id"], row["summary"], row["town"]) == ("007", "Zoë paid £5.", "Besançon")


@pytest.mark.parametrize(("bad_row_count", "expected_status"), [(15, 0), (16, 2)])
def test_printing_stops_early_only_if_the_reject_limit_is_exceeded(
    factsum, tmp_path, bad_row_count, expected_status
):
    rows = [{"text": "" if index < bad_row_count else "It closed."} for index in range(300)]
    corpus = write_corpus(tmp_path / "a.jsonl", rows)
    status, output, message = factsum("summarize", corpus, "--model", "lead")
    assert status == expected_status
    assert (output.count("It closed.") == 300 - bad_row_count) == (status == 0)
    assert ("rows so far" in message) == (status == 2)


def test_broken_pipe_from_storage_is_a_failure(capsys):
    def run(config):
        raise BrokenPipeError("The connection to the store broke.")

    assert main(["summarize", "a.txt"], run) == 1
    assert capsys.readouterr().err.endswith("broke.\nRepeat the command to resume.\n")


@pytest.fixture
def running_command(tmp_path):
    """A process that has printed a line, and has more to print than its pipe holds."""
    rows = [{"id": "x" * 2000, "text": "The mill closed."}] * 600
    corpus = write_corpus(tmp_path / "a.jsonl", rows)
    command = [sys.executable, "-m", "ray_jobs", "summarize", corpus, "--model", "lead"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell makes its background jobs ignore SIGINT, and that is inherited.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline()
        yield process


def test_closed_standard_output_exits_0_silently(running_command):
    running_command.stdout.close()
    assert running_command.stderr.read() == ""
    assert running_command.wait() == 0


@pytest.mark.parametrize(
    ("signal_number", "expected_status", "cause"),
    [(signal.SIGINT, 130, "interrupted"), (signal.SIGTERM, 143, "terminated")],
)
def test_signal_exits_with_a_resume_hint(running_command, signal_number, expected_status, cause):
    running_command.send_signal(signal_number)
    _, message = running_command.communicate()
    assert running_command.returncode == expected_status
    assert message == f"factsum: {cause}. Repeat the command to resume.\n"


def test_sigterm_handler_is_restored(factsum):
    handler = signal.getsignal(signal.SIGTERM)
    assert factsum("summarize", "-", "a.txt")[0] == 2
    assert signal.getsignal(signal.SIGTERM) is handler
