"""`show`: print or export a saved model. A local one needs neither Spark nor Java."""

from typing import Any

from sparkid3.cli.console import print_result
from sparkid3.cli.history import read_selection
from sparkid3.cli.job import Job
from sparkid3.cli.settings import Settings
from sparkid3.core.errors import InputError, require_choice
from sparkid3.core.results import Selection
from sparkid3.core.tree.leaf_values import with_threshold
from sparkid3.core.tree.summary import TrainingSummary
from sparkid3.formats.envelope import MODEL
from sparkid3.formats.selection import selection_to_json
from sparkid3.formats.tree import tree_from_json
from sparkid3.io.filesystems import files_at, path_text
from sparkid3.io.store import load_model
from sparkid3.tree import Tree

FORMATS = ("text", "rules", "sql", "json", "dot", "svg", "html")


def run(job: Job, settings: Settings) -> None:
    format = settings.format or ("json" if settings.json else "text")
    require_choice("--format", format, FORMATS)
    for key, formats in ("json", "json"), ("dialect", "sql"), ("max_depth", "text, dot or svg"):
        if format not in formats:
            settings.refuse([key], f"goes with --format {formats}")
    path, spark = path_text(settings.model), job.spark_for(settings.model)
    if path.endswith(".json") and not files_at(spark, path).is_directory(path):
        print_result(_selection_as(format, read_selection(job, path)))
        return
    metadata, text = load_model(spark, path)
    with MODEL.reading(text, path) as (body, _):
        if "tree" in body:
            print_result(_tree_as(format, body, metadata["paramMap"], settings))
        elif "selection" in body:
            print_result(_selection_as(format, Selection.from_dict(body["selection"])))
        else:
            kind = metadata["class"].rpartition(".")[2]
            raise InputError(f"{path} holds an {kind}, which is not a fitted model.")


def _tree_as(format: str, body: dict[str, Any], params: dict[str, Any], settings: Settings) -> str:
    flat = tree_from_json(body["tree"])
    tree = Tree(with_threshold(flat, params.get("positiveLabel"), params.get("threshold")))
    if format == "html":
        return tree.to_html(TrainingSummary.from_dict(body["summary"]))
    options = {key: settings[key] for key in ("dialect", "max_depth") if key in settings}
    return getattr(tree, f"to_{format}")(**options)


def _selection_as(format: str, selection: Selection) -> str:
    require_choice("For a selection, --format", format, ("text", "json", "html"))
    if format == "html":
        from sparkid3.render.reports import selection_report

        return selection_report(selection)
    return selection_to_json(selection) if format == "json" else repr(selection)
