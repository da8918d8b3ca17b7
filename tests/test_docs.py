"""The examples in the README and the manual run, and print what they say."""

import doctest
import inspect
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import pytest

import sparkid3
from sparkid3.cli.main import main

ROOT = Path(__file__).parent.parent
TUTORIAL = ROOT / "docs" / "tutorial.md"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def transcript(page):
    text = re.sub(r"(?m)^$(?=\n)", "<BLANKLINE>", "".join(blocks(page, "pycon")))
    return doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)


@pytest.mark.parametrize("page", [ROOT / "README.md", TUTORIAL], ids=lambda page: page.name)
def test_transcripts_print_what_they_show(spark, monkeypatch, page):
    monkeypatch.chdir(ROOT)
    examples = transcript(page)
    examples.globs["spark"] = spark
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


@pytest.mark.parametrize("page", ["trees.md", "selection.md"])
def test_the_manuals_snippets_run(spark, tmp_path, page):
    df = sparkid3.read_table(spark, ROOT / "examples" / "customers.csv")
    names = {name: getattr(sparkid3, name) for name in sparkid3.__all__}
    names |= {"df": df, "test": df, "path": str(tmp_path / "model")}
    for block in blocks(ROOT / "docs" / page, "python"):
        exec(block, names)
    assert names.keys() & {"model", "chosen"}


def test_the_readmes_commands_run(spark, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    lines = "".join(blocks(ROOT / "README.md", "sh")).splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("sparkid3 ")]
    assert [main(command) for command in commands] == [0] * len(commands)
    assert "CASE" in capsys.readouterr().out


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[^)]*\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.slow
def test_the_tutorial_works_typed_into_the_pyspark_shell(monkeypatch):
    monkeypatch.setenv("PYSPARK_DRIVER_PYTHON_OPTS", "-i")  # a prompt, though input is a pipe
    examples = transcript(TUTORIAL).examples
    typed = "".join(example.source for example in examples)
    shell = ["pyspark", "--conf", "spark.ui.enabled=false"]
    done = subprocess.run(shell, input=typed, text=True, capture_output=True, cwd=ROOT, check=True)
    assert "Traceback" not in done.stderr
    for example in examples:
        assert example.want.replace("<BLANKLINE>", "") in done.stdout


def test_the_api_reference_is_what_the_docstrings_say():
    reference = runpy.run_path(str(ROOT / "docs" / "make_api.py"))["reference"]()
    assert (ROOT / "docs" / "api.md").read_text() == reference, "Run `make api`."


@pytest.mark.parametrize("name", ["ID3Classifier", "InfoGainSelector", "ID3Evaluator"])
def test_each_parameter_is_in_the_signature_and_described(name):
    kind = getattr(sparkid3, name)
    assert set(inspect.signature(kind).parameters) == {p.name for p in kind().params if p.doc}
