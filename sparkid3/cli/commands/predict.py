"""`predict`: write the rows as they were, with a saved model's predictions."""

from dataclasses import asdict

from pyspark.sql import functions as F

from sparkid3.cli.arguments.trees import DECIDING, NAMING, QUANTILES
from sparkid3.cli.artifacts import claim_table, load_tree_model, publish_table
from sparkid3.cli.data import check_data, open_to_apply
from sparkid3.cli.job import CheckFailed, Job
from sparkid3.cli.settings import Settings
from sparkid3.core.errors import InputError
from sparkid3.io.options import format_of
from sparkid3.io.tables import Table
from sparkid3.ml.regressor import named_quantiles
from sparkid3.ml.tree_model import TreeModel
from sparkid3.render.wording import probability_names
from sparkid3.spark.columns import by_position
from sparkid3.spark.predict import Predictions
from sparkid3.spark.predict_files import parquet_writer


def run(job: Job, settings: Settings) -> None:
    limit = settings.fail_on_drift
    if limit is not None and not 0 <= limit <= 1:
        raise InputError(f"--fail-on-drift is {limit}; use a share from 0 to 1.")
    check_data(job)
    job.claim_files()
    claim_table(job)
    model = load_tree_model(job, [*NAMING, *DECIDING, QUANTILES])
    flat = model.tree.flat
    features = {flat.features[i].name: flat.features[i] for i in flat.used}
    job.check_leaks([leak for leak in model.summary.leaks if leak.feature in features])

    table = open_to_apply(job, list(features.values()), keep_text=True)
    with job.record.timed("drift"):
        drift = model.drift(table.frame)
    job.counted(drift.rows)
    job.record.facts["drift"] = asdict(drift)["columns"]
    result = {"output": settings.output, **asdict(drift)}
    if limit is not None and (drifted := drift.beyond(limit)):
        job.show(result | {"output": None}, drift)
        names = ", ".join(f"{column.feature!r} ({column.change:.1%})" for column in drifted)
        raise CheckFailed(f"Unseen or missing values have changed more than {limit:.1%}: {names}.")
    with job.record.timed("predict"):
        write_predictions(job, table, model, drift.rows > 0)
    job.show(result, f"Predicted {drift.rows:,} rows.", drift.columns and drift)


def write_predictions(job: Job, table: Table, model: TreeModel, any_rows: bool) -> None:
    frame, flat = table.frame, model.tree.flat
    quantiles = named_quantiles(model.value("quantileCols")) if flat.numeric else {}
    reasons, added = model.value("reasonsCol"), [(model.value("predictionCol"), "label")]
    predictions = Predictions(frame, flat, bool(reasons), list(quantiles.values()))
    if not flat.numeric and (prefix := model.value("probabilityCol")):
        added += [(name, f"p{k}") for k, name in enumerate(probability_names(prefix, flat.label))]
    added += [(name, f"q{i}") for i, name in enumerate(quantiles)]
    added += [(model.value("leafCol"), "leaf"), (reasons, "reasons")]
    added = [(name, own) for name, own in added if name]
    outputs = {own: predictions[own] for _, own in added}
    if reasons and (job.settings.output_format or format_of(job.settings.output)) in ("csv", "tsv"):
        outputs["reasons"] = F.to_json(outputs["reasons"])  # a cell of text cannot hold a list
    scored = predictions.appended([(name, outputs[own]) for name, own in added])
    kept = table.originals or {name: name for name in frame.columns}
    sources = kept | {name: name for name, _ in added}
    rows = by_position(scored).select(*(f"c{scored.columns.index(s)}" for s in sources.values()))
    directly = parquet_writer(predictions, kept, dict(added)) if any_rows else None
    publish_table(job, rows.toDF(*sources), directly)
