from datetime import date

import pytest

from sparkid3 import ID3Classifier, ID3Regressor, InfoGainSelector
from sparkid3.cli.arguments import SELECTOR
from sparkid3.cli.arguments.trees import CLASSIFIER, REGRESSOR
from sparkid3.cli.run_record import record_beside, without_secrets
from sparkid3.cli.settings import param_name, read_settings
from sparkid3.io.filesystems import is_hidden


@pytest.mark.parametrize(
    ("estimator", "flags"),
    [(ID3Classifier, CLASSIFIER), (ID3Regressor, REGRESSOR), (InfoGainSelector, SELECTOR)],
)
def test_every_estimator_parameter_is_a_flag(estimator, flags):
    # No command transforms with a selector, so its output column has no flag.
    names = {param.name for param in estimator().params} - {"outputCol"}
    assert {param_name(flag.key) for flag in flags} == names


def test_flags_win_over_the_settings_file(tmp_path):
    config = tmp_path / "job.toml"
    config.write_text(
        'data = "d.csv"\nlabel = "y"\ntextbook = true\nmax_pairs = 3\ndate = 2026-03-01\n'
        'exclude-cols = ["a"]'
    )
    arguments = ["--no-textbook", "--exclude-cols", "b", "c", "--exclude-cols", "d"]
    _, settings = read_settings(["select", "--config", str(config), *arguments])
    assert (settings.data, settings.max_pairs, settings.date) == ("d.csv", 3, date(2026, 3, 1))
    assert (settings.textbook, settings.exclude_cols) == (False, ["b", "c", "d"])


def test_class_weights_and_missing_markers_are_lists():
    arguments = ["--class-weight", '>=50K=3,"a,b=0.5"', "--missing", "NA,n/a", "-"]
    _, settings = read_settings(["train", "d.csv", "--label", "y", *arguments])
    assert settings.class_weight == {">=50K": 3, "a,b": 0.5}
    assert settings.missing == ["NA", "n/a", "-"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max-dept = 3", "no setting 'max-dept'. Did you mean max-depth?"),
        ('max-depth = "3"', "use a whole number"),
        ("max-depth = true", "use a whole number"),
        ("exclude-cols = [1]", "use a list of strings"),
        ("max-depth =", "cannot be read"),
    ],
)
def test_a_faulty_settings_file_is_refused(cli_without_spark, tmp_path, text, message):
    (tmp_path / "job.toml").write_text(text)
    assert message in cli_without_spark("train", "--config", tmp_path / "job.toml", code=2).err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train DATA", "Give --label"),
        ("train DATA --label y --max-depth x", "invalid int value"),
        ("train DATA --label y --criterion gini", "use one of gain, gain_ratio"),
        ("train DATA --label y --engine fast", "use one of arrow, sql"),
        ("train DATA --label y --threshold 2", "from 0 to 1"),
        ("train DATA --label y --encoding klingon", "such as utf-8"),
        ("train DATA --label y --sample 10", "at most 1"),
        ("train DATA --label y --seed 1", "goes with --sample"),
        ("train absent.csv --label y", "no file or directory absent.csv"),
        ("train DATA --label y --model taken", "already exists"),
        ("train DATA --label y --model taken --overwrite", "will not be replaced"),
        ("train DATA --label y --report a --record a", "Two results"),
        ("train DATA --label y --features-from taken", "no accepted selection"),
        ("predict DATA --model absent --output out", "no model at absent"),
        ("predict DATA --model m --output DATA --overwrite", "overlaps the input"),
        ("evaluate DATA", "Give --model"),
        ("evaluate DATA --label y --folds 1", "number of folds"),
        ("evaluate DATA --model m --max-depth 0", "cannot go with --model"),
        ("rank DATA --label y --by luck", "use one of adjusted_gain"),
        ("rank DATA --label y --output DATA --overwrite", "overlaps the input"),
        ("rank DATA --label y --window 3", "goes with --counts"),
        ("rank DATA --label y --counts c", "Give --date"),
        ("rank --counts c", "holds no counts"),
        ("select DATA --label y --search backward --evaluator mrmr", "Use the forward search"),
        ("select DATA --label y --fail-on-change", "goes with --history"),
        ("select DATA --label y --history h --date 2026-02-30", "invalid day value"),
        ("show m --format pdf", "use one of text"),
        ("show m --dialect sqlite", "goes with --format sql"),
    ],
)
def test_faults_are_found_before_spark_starts(
    cli_without_spark, tmp_path, monkeypatch, line, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "notes.txt").write_text("mine")
    (tmp_path / "d.csv").write_text("x,y\n1,2\n")
    outcome = cli_without_spark(*line.replace("DATA", "d.csv").split(), code=2)
    assert message in outcome.err and outcome.err.count("\n") == 1 and outcome.out == ""
    assert sorted(path.name for path in tmp_path.iterdir()) == ["d.csv", "taken"]


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("s3a://key:se/cret@bucket/data", "s3a://***@bucket/data"),
        ("wasbs://box@account/data?sv=1&sig=secret", "wasbs://box@account/data?***"),
        ("hdfs://node:8020/data/part-?.csv", "hdfs://node:8020/data/part-?.csv"),
    ],
)
def test_records_hold_no_credentials(uri, shown):
    assert without_secrets({"outputs": [uri], "rows": 3}) == {"outputs": [shown], "rows": 3}


def test_spark_passes_over_a_record_even_among_partitions():
    directory, _, name = record_beside("scores/day=2026-03-01/").rpartition("/")
    assert directory == "scores" and is_hidden(name)
