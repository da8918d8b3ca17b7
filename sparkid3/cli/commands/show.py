"""`show`: print or export a saved model. A local one needs neither Spark nor Java."""

from typing import Any

from sparkid3.cli.console import print_result
from sparkid3.cli.history import read_selection
from sparkid3.cli.job import Job
from sparkid3.cli.settings import Settings
from sparkid3.core.errors import InputError, require_choice
from sparkid3.core.results import Selection
from sparkid3.core.tree.summary import TrainingSummary
from sparkid3.formats.envelope import MODEL
from sparkid3.formats.selection import selection_to_json
from sparkid3.io.filesystems import files_at, path_text
from sparkid3.io.store import load_model
from sparkid3.render.segments import DEFAULT_SEGMENTS
from sparkid3.tree import Tree, saved_tree

FORMATS = ("text", "segments", "rules", "sql", "pmml", "json", "dot", "svg", "html")
_FORMATS_OF_FLAGS = {
    "json": ["json"],
    "dialect": ["sql"],
    "sql_output": ["sql"],
    "positive_label": ["segments", "sql", "html"],
    "max_depth": ["text", "dot", "svg"],
}


def run(job: Job, settings: Settings) -> None:
    format = settings.format or ("json" if settings.json else "text")
    require_choice("--format", format, FORMATS)
    for key, formats in _FORMATS_OF_FLAGS.items():
        if format not in formats:
            settings.refuse([key], f"goes with --format {' or '.join(formats)}")
    path, spark = path_text(settings.model), job.spark_for(settings.model)
    if path.endswith(".json") and not files_at(spark, path).is_directory(path):
        print_result(_selection_as(format, read_selection(job, path)))
        return
    metadata, text = load_model(spark, path)
    with MODEL.reading(text, path) as (body, _):
        if "tree" in body:
            print_result(_tree_as(format, body, metadata, settings))
        elif "selection" in body:
            print_result(_selection_as(format, Selection.from_dict(body["selection"])))
        else:
            kind = metadata["class"].rpartition(".")[2]
            raise InputError(f"{path} holds an {kind}, which is not a fitted model.")


def _tree_as(
    format: str, body: dict[str, Any], metadata: dict[str, Any], settings: Settings
) -> str:
    tree, label = Tree(saved_tree(body, metadata)), settings.positive_label
    if (leaves := settings.max_leaves) is not None:
        tree = tree.pruned(leaves)
    if format == "segments":
        return repr(tree.segments(leaves or DEFAULT_SEGMENTS, label))
    if format == "html":
        return tree.to_html(TrainingSummary.from_dict(body["summary"]), label=label)
    if format == "sql":
        output = settings.get("sql_output", "prediction")
        return tree.to_sql(settings.get("dialect", "spark"), output, label)
    options = {"max_depth": settings.max_depth} if "max_depth" in settings else {}
    return getattr(tree, f"to_{format}")(**options)


def _selection_as(format: str, selection: Selection) -> str:
    require_choice("For a selection, --format", format, ("text", "json", "html"))
    if format == "html":
        from sparkid3.render.reports import selection_report

        return selection_report(selection)
    return selection_to_json(selection) if format == "json" else repr(selection)
