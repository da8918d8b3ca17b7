import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

from sparkid3.core.errors import InputError
from sparkid3.io import documents, store

METADATA = {"class": "example.Model", "uid": "m1", "paramMap": {"label": "Play?\n"}}

# Saves a model, and kills itself just before its nth step on the filesystem.
KILLED_SAVE = """
import os, signal, sys
from sparkid3.io.store import save_model

left = int(sys.argv[2])

def step(event, arguments):
    global left
    if event in ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir"):
        left -= 1
        if left == 0:
            os.kill(os.getpid(), signal.SIGKILL)

assert "pyspark" not in sys.modules
sys.addaudithook(step)
save_model(None, sys.argv[1], {"uid": "new"}, "new body", overwrite=True)
"""


def only_file(path, pattern):
    [file] = path.glob(f"{pattern}/part-*")
    return file


@pytest.mark.parametrize("body", ["", '{"é": 1}\r\n\n'])
def test_a_model_comes_back_as_it_was_saved(tmp_path, body):
    store.save_model(None, tmp_path, METADATA, body)
    assert store.load_model(None, tmp_path) == (METADATA, body)


def test_a_model_is_replaced_on_another_filesystem_and_spark_finds_its_class(
    spark, tmp_path, mounted
):
    path = f"{mounted}/model"
    store.save_model(spark, path, METADATA, "old")
    with pytest.raises(InputError, match="--overwrite"):
        store.check_model_writable(spark, path)
    store.save_model(spark, path, METADATA, "né\nw", overwrite=True)
    assert store.load_model(spark, path) == (METADATA, "né\nw")
    assert store.load_model(None, tmp_path / "model") == (METADATA, "né\nw")
    assert json.loads(spark.read.text(f"{path}/metadata").first()[0])["class"] == "example.Model"


def test_a_save_killed_at_any_step_leaves_the_old_model_or_the_new(tmp_path):
    old, new = ({"uid": "old"}, "old body"), ({"uid": "new"}, "new body")
    survivors = []
    for step in count(1):
        store.save_model(None, tmp_path, *old, overwrite=True)
        assert len(list(tmp_path.iterdir())) == 2
        run = subprocess.run([sys.executable, "-c", KILLED_SAVE, tmp_path, str(step)])
        if run.returncode == 0:
            break
        assert run.returncode == -signal.SIGKILL
        survivors.append(store.load_model(None, tmp_path))
    committed = survivors.index(new)
    assert committed > 3
    assert survivors == [old] * committed + [new] * (len(survivors) - committed)


def test_saves_at_the_same_time_leave_one_whole_model(tmp_path):
    def save(name):
        with suppress(InputError):
            store.save_model(None, tmp_path, {"uid": name}, name, overwrite=True)

    with ThreadPoolExecutor(3) as pool:
        for turn in range(100):
            names = [f"{turn}{letter}" for letter in "abc"]
            list(pool.map(save, names))
            metadata, body = store.load_model(None, tmp_path)
            assert metadata["uid"] == body and body in names


def test_an_unfinished_first_save_neither_loads_nor_blocks_the_next(tmp_path):
    store.save_model(None, tmp_path, METADATA, "body")
    only_file(tmp_path, "metadata").unlink()
    with pytest.raises(InputError, match="incomplete"):
        store.load_model(None, tmp_path)
    store.save_model(None, tmp_path, METADATA, "again")
    assert store.load_model(None, tmp_path)[1] == "again"


@pytest.mark.parametrize(
    ("folder", "harm", "message"),
    [
        ("body-*", lambda text: text[:-3], "damaged"),
        ("metadata", lambda text: text[:40], "damaged"),
        ("metadata", lambda text: "", "damaged"),
        ("metadata", lambda text: text.replace("m1", "m2"), "damaged"),
        ("metadata", lambda text: text.replace('"layout": 1', '"layout": 2'), "newer version"),
    ],
)
def test_a_harmed_model_is_refused_and_can_be_replaced(tmp_path, folder, harm, message):
    store.save_model(None, tmp_path, METADATA, "the body")
    file = only_file(tmp_path, folder)
    file.write_text(harm(file.read_text()))
    with pytest.raises(InputError, match=message):
        store.load_model(None, tmp_path)
    store.save_model(None, tmp_path, METADATA, "mended", overwrite=True)
    assert store.load_model(None, tmp_path)[1] == "mended"


@pytest.mark.parametrize(
    "name", ["model", "model/a.txt", "model/metadata", "model/metadata/part-0"]
)
def test_what_we_did_not_write_is_neither_loaded_nor_replaced(tmp_path, name):
    file = tmp_path / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text('{"class": "other"}')
    with pytest.raises(InputError, match="not a sparkid3 model"):
        store.load_model(None, tmp_path / "model")
    with pytest.raises(InputError, match="will not be replaced"):
        store.save_model(None, tmp_path / "model", METADATA, "", overwrite=True)
    assert file.read_text() == '{"class": "other"}'


def test_a_file_kept_beside_a_model_outlives_its_replacement(tmp_path):
    store.save_model(None, tmp_path, METADATA, "old")
    documents.write_text(None, tmp_path / "notes.txt", "mine")
    store.save_model(None, tmp_path, METADATA, "new", overwrite=True)
    assert documents.read_text(None, tmp_path / "notes.txt") == "mine"


def test_paths_that_cannot_work_are_refused(tmp_path):
    documents.write_text(None, tmp_path / "file", "")
    with pytest.raises(InputError, match="There is no model"):
        store.load_model(None, tmp_path / "absent")
    with pytest.raises(InputError, match="not a directory that you may write to"):
        store.check_model_writable(None, tmp_path / "file" / "model")
    with pytest.raises(InputError, match="is a directory"):
        documents.check_writable(None, tmp_path, overwrite=True)
    with pytest.raises(InputError, match="classic Spark session"):
        documents.read_text(None, "viewfs://test/data/a")


@pytest.mark.parametrize("remote", [False, True])
def test_a_document_is_replaced_only_when_asked(spark, classic, tmp_path, mounted, remote):
    directory = f"{mounted if remote else tmp_path}/history"
    path = f"{directory}/a.json"
    assert not documents.exists(spark, path)
    documents.write_text(spark, path, "old")
    with pytest.raises(InputError, match="--overwrite"):
        documents.write_text(spark, path, "new")
    documents.write_text(spark, path, "né", overwrite=True)
    assert documents.read_text(spark, path) == "né"
    assert documents.list_names(spark, directory) == ["a.json"]
