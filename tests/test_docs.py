"""The links and examples in the README and the docs, exactly as they are written there."""

import io
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from ray_jobs.cli.parser import build_parser
from summarizer.io import s3, storage
from summarizer.training.recipe import load_recipe
from tests.samples import EXAMPLE_TEXTS, EXAMPLES, make_articles, write_corpus

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
# In dependency order. The other pages' commands need a cluster, a corpus or a download.
PAGES_WITH_LOCAL_COMMANDS = ["README.md", "docs/training.md", "docs/commands.md"]


def find_code_blocks(page, language):
    return re.findall(rf"```(?:{language})\n(.*?)```", (ROOT / page).read_text(), re.S)


def find_commands(page):
    """Return the arguments of each `factsum` command in the shell examples of `page`."""
    script = "".join(find_code_blocks(page, "sh|console")).replace("\\\n", " ")
    commands = (shlex.split(text, comments=True) for text in re.split(r"\n|&&| \| ", script))
    commands = (command[1:] if command[:1] == ["$"] else command for command in commands)
    return [command[1:] for command in commands if command[:1] == ["factsum"]]


def split_stdin_redirection(arguments):
    """Return `arguments` without a final `< FILE`, and that file's name or None."""
    return (arguments[:-2], arguments[-1]) if "<" in arguments else (arguments, None)


def find_python_examples(*, uses_ray):
    """The training example is excluded, since it needs the output of that page's commands."""
    pages = (page for page in PAGES if page != "docs/training.md")
    blocks = (block for page in pages for block in find_code_blocks(page, "python"))
    return [block for block in blocks if ("ray_jobs" in block) == uses_ray]


@pytest.fixture
def example_files(tmp_path, monkeypatch, s3_server):
    """Change to a directory with the files that the examples name, and fill `s3://news`."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXAMPLES, "examples")
    shutil.copytree(EXAMPLES, "corpus")
    Path("article.txt").write_text(EXAMPLE_TEXTS[0])
    table = pa.Table.from_pylist(make_articles(12))
    pyarrow.csv.write_csv(table, "news.csv")
    pq.write_table(table, "test.parquet")
    s3.get_client().create_bucket(Bucket="news")
    for file in storage.list_files("s3://news"):
        storage.delete_file(file.uri)
    for name in ("pairs.jsonl", "held-out.jsonl", "s3://news/2026/a.jsonl"):
        write_corpus(name, make_articles(12))


@pytest.mark.slow
def test_local_commands_run(ray, factsum, example_files, monkeypatch):
    command_names = set()
    for page in PAGES_WITH_LOCAL_COMMANDS:
        for arguments, stdin_name in map(split_stdin_redirection, find_commands(page)):
            if stdin_name:
                stdin = io.TextIOWrapper(io.BytesIO(Path(stdin_name).read_bytes()))
                monkeypatch.setattr("sys.stdin", stdin)
            status, stdout, stderr = factsum(*arguments)
            assert (status, bool(stdout)) == (0, True), (arguments, stderr)
            command_names.add(arguments[0])
    assert command_names == {"summarize", "prepare", "train", "evaluate", "status", "report"}
    for block in find_code_blocks("docs/training.md", "python"):
        exec(block, {})
    assert Path("plain-run/bundle/bundle.json").exists()


def test_commands_of_all_pages_parse():
    commands = [command for page in PAGES for command in find_commands(page)]
    assert {command[0] for command in commands} >= {"summarize", "submit"}
    for arguments, _ in map(split_stdin_redirection, commands):
        args = build_parser(exit_on_error=False).parse_args(arguments)
        if args.command == "submit":
            assert build_parser(exit_on_error=False).parse_args(args.argv).out


def test_python_examples_run(example_files, capsys):
    for block in find_python_examples(uses_ray=False):
        exec(block, {})
    assert "electric ferry" in capsys.readouterr().out


def test_ray_data_examples_run(ray, example_files, capsys):
    for block in find_python_examples(uses_ray=True):
        exec(block, {})
    assert "'summary': 'The mill closed." in capsys.readouterr().out


def test_toml_examples_load(factsum, example_files):
    for page in PAGES:
        for block in find_code_blocks(page, "toml"):
            assert tomllib.loads(block)
    [recipe] = find_code_blocks("docs/training.md", "toml")
    [pipeline] = find_code_blocks("docs/pipelines.md", "toml")
    Path("recipe.toml").write_text(recipe)
    Path("pipeline.toml").write_text(pipeline)
    assert load_recipe("recipe.toml")["facts"]["model"]["layers"] == 6
    assert factsum("run", "pipeline.toml", "--dry-run")[1].count("factsum train") == 3


def test_readme_shows_the_summary_of_the_shipped_model(model):
    summary = model.summarize((ROOT / "examples/ferry.txt").read_text())
    assert f"\n{summary}\n```" in (ROOT / "README.md").read_text()


def test_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in PAGES[1:] if f"]({page})" not in readme] == []


def test_changelog_starts_with_the_package_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.findall(r"^## (\d.*)", (ROOT / "CHANGELOG.md").read_text(), re.M)[0] == version


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_relative_links_and_anchors_resolve(page):
    path = ROOT / page
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", path.read_text()):
        target = path.parent / name if name else path
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            anchors = [re.sub(r"[^\w-]", "", heading.replace(" ", "-")) for heading in headings]
            assert anchor in anchors, name


@pytest.mark.parametrize("page", PAGES)
def test_source_paths_exist(page):
    pattern = r"`((?:summarizer|ray_jobs|tests|benchmarks|cluster)/[\w./-]*)`"
    paths = re.findall(pattern, (ROOT / page).read_text())
    assert [path for path in paths if not (ROOT / path).exists()] == []
