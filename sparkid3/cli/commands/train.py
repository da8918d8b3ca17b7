"""`train`: fit a tree, save it, and print it."""

from dataclasses import asdict, replace

from sparkid3.cli.data import check_data, open_to_learn
from sparkid3.cli.estimators import check_tree_settings, tree_estimator
from sparkid3.cli.history import apply_features_from
from sparkid3.cli.job import Job
from sparkid3.cli.run_record import without_secrets
from sparkid3.cli.settings import Settings
from sparkid3.formats.tree import tree_to_dict
from sparkid3.io.filesystems import path_text
from sparkid3.io.store import check_model_writable
from sparkid3.render.outline import nodes_in_preview
from sparkid3.render.text import tree_text


def run(job: Job, settings: Settings) -> None:
    check_tree_settings(settings)
    check_data(job)
    if settings.model is not None:
        job.claim(settings.model)
        check_model_writable(job.spark_for(settings.model), settings.model, job.overwrite)
    job.claim_files(settings.report)
    selection = apply_features_from(job)

    frame = open_to_learn(job)
    model = tree_estimator(settings).fit(frame)
    summary = model.summary = replace(model.summary, selection=selection)
    job.counted(summary.rows_used, summary.rows_left_out)
    job.record.seconds |= summary.seconds
    job.check_leaks(summary.leaks)

    if settings.model is not None:
        (model.write().overwrite() if job.overwrite else model.write()).save(settings.model)
        job.published(settings.model, record=f"{path_text(settings.model)}/run.json")
    if settings.report:
        job.write(settings.report, model.tree.to_html(summary, data=without_secrets(settings.data)))
    flat = model.tree.flat
    content = settings.json and {"summary": asdict(summary), "tree": tree_to_dict(flat)}
    job.show(content, summary, tree_text(flat, nodes_in_preview(flat)))
