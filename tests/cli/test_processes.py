import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def test_train_starts_its_own_quiet_spark(weather_csv, tmp_path):
    bare = {k: v for k, v in os.environ.items() if k not in ("PYSPARK_PYTHON", "SPARK_LOCAL_IP")}
    program = Path(sys.executable).with_name("sparkid3")
    bare["PATH"] = bare["PATH"].replace(f"{program.parent}{os.pathsep}", "")
    done = run(program, "train", weather_csv, "--label", "Play?", cwd=tmp_path, env=bare)
    assert done.returncode == 0, done.stderr
    for expected in ("entropy 0.940", "0.247", "0.152", "0.048", "0.029", "Windy = True -> No"):
        assert expected in done.stdout
    assert all(line.startswith(("Read as", "train:")) for line in done.stderr.splitlines())
    assert list(tmp_path.iterdir()) == []


def test_a_submitted_job_keeps_its_notes_out_of_its_result(weather_csv, tmp_path):
    job = [ROOT / "jobs" / "train.py", weather_csv, "--label", "Play?", "--model", "m", "--json"]
    given = ["--master", "local[1]", "--conf", "spark.sql.shuffle.partitions=3"]
    done = run("spark-submit", *given, *job, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["summary"]["leaves"] == 5
    assert "Wrote m." in done.stderr and " INFO " not in done.stderr
    spark = json.loads((tmp_path / "m" / "run.json").read_text())["spark"]
    assert (spark["master"], spark["shuffle_partitions"]) == ("local[1]", "3")


def test_help_and_show_do_not_import_spark(weather_model):
    for arguments in (["train", "--help"], ["show", weather_model]):
        done = run(sys.executable, "-X", "importtime", "-m", "sparkid3", *arguments)
        assert done.returncode == 0 and done.stdout
        assert "sparkid3.cli.main" in done.stderr and "pyspark" not in done.stderr


def test_a_closed_pipe_is_no_error(weather_model):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        ["sparkid3", "show", weather_model], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_missing_java_is_named(weather_csv, tmp_path):
    environment = os.environ | {"JAVA_HOME": str(tmp_path)}
    done = run("sparkid3", "train", weather_csv, "--label", "Play?", env=environment)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "needs Java 17" in line
