"""Rankings and run records are read only by users' programs, so their fields must stay."""

import json
from pathlib import Path

import pytest

from sparkid3.cli.main import main

HERE = Path(__file__).parent


def fields(document):
    if isinstance(document, list):
        return fields(document[0]) if document else set()
    if not isinstance(document, dict):
        return set()
    return {(key, *rest) for key, value in document.items() for rest in [(), *fields(value)]}


def test_a_ranking_and_its_record_keep_every_stored_field(spark, weather_csv, tmp_path):
    assert (
        main(["rank", weather_csv, "--label", "Play?", "--output", str(tmp_path / "r.json")]) == 0
    )
    ranking, record = (
        json.loads((tmp_path / n).read_text()) for n in ("r.json", "_r.json.run.json")
    )
    assert fields(json.loads((HERE / "run-version-1.json").read_text())) <= fields(record)
    for version in (1, 2):
        stored = json.loads((HERE / f"ranking-version-{version}.json").read_text())
        assert fields(stored) <= fields(ranking)
        gains = [[row["gain"] for row in each["features"]] for each in (stored, ranking)]
        assert gains[0] == pytest.approx(gains[1])
