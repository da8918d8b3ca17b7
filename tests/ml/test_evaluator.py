import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, log_loss
from support.frames import frame_of
from support.trees import random_mixed

from sparkid3 import ID3Classifier, ID3Evaluator


@pytest.mark.parametrize("label", ["y", "y = 'k0'"])
def test_probability_figures_equal_scikit_learns(spark, tmp_path, label):
    train, test = (
        frame_of(spark, random_mixed(seed, 1000), tmp_path / str(seed))
        .selectExpr("*", f"{label} as label")
        .drop("y")
        for seed in (0, 1)
    )
    scored = ID3Classifier().fit(train).transform(test)
    rows, report = scored.select("label", "probability").collect(), ID3Evaluator().report(scored)
    y, shares = np.array([r[0] for r in rows]), np.array([r[1].toArray() for r in rows])
    classes, sizes = np.unique(y, return_counts=True)
    assert report.brier == pytest.approx(brier_score_loss(y, shares))
    assert report.base_log_loss == pytest.approx(log_loss(y, np.tile(sizes / 1000, (1000, 1))))
    hits, scores = (
        (y, shares[:, 1]) if len(classes) == 2 else (classes[shares.argmax(1)] == y, shares.max(1))
    )
    observed, predicted = calibration_curve(hits, scores, n_bins=10, strategy="uniform")
    assert [row.observed for row in report.calibration] == pytest.approx(observed)
    assert [row.predicted for row in report.calibration] == pytest.approx(predicted)
    if len(classes) == 2:
        lifts = [decile.lift for decile in report.deciles]
        assert sum(lifts) == pytest.approx(10) and lifts[0] == report.lift > 2 > lifts[-1]
