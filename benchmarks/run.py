"""Run the benchmarks, each section in a fresh process, and write the figures as JSON."""

import argparse
import json
import os
import platform
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

SECTIONS = {
    "speed": "speed.main_paths",
    "xgboost": "speed.two_classes",
    "smooth": "speed.smooth_label",
    "regression": "speed.regression",
    "numeric": "speed.half_numeric",
    "process": "speed.whole_process",
    "interfaces": "interfaces.features",
    "selection": "selection.searches",
    "rows": "scale.rows",
    "extremes": "scale.extremes",
    "executors": "scale.executors",
    "shapes": "speed.other_shapes",
    "context": "context.others",
    "sql": "context.sql_engine",
    "quality": "quality.real_data",
    "chosen": "selection_quality.chosen_columns",
    "accuracy": "accuracy.ten_folds",
}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="sections to run")
    add("--rows", type=int, default=5_000_000, help="of the main table; the others follow")
    add("--seed", type=int, default=1, help="of the tables that are timed beside a peer")
    add("--work", type=Path, default=Path("build/bench"), help="for tables and results")
    add("--data", type=Path, help="a folder of public data sets, with adult.csv and others")
    add("--table", type=Path, help="your own Parquet table of strings with a `label`")
    add("--holdout", type=Path, help="fresh rows to go with --table")
    add("--every-candidate", action="store_true", help="run the plain search in full (slow)")
    add("--section", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if bool(args.table) != bool(args.holdout):
        parser.error("--table and --holdout go together")
    args.work = args.work.resolve()
    return args


def _run_section(args: argparse.Namespace) -> None:
    module, function = SECTIONS[args.section].split(".")
    records = []
    for record in getattr(import_module(f"benchmarks.{module}"), function)(args):
        print(json.dumps(record), flush=True)
        records.append(record)
        (args.work / f"{args.section}.json").write_text(json.dumps(records))


def main() -> None:
    args = _arguments()
    args.work.mkdir(parents=True, exist_ok=True)
    if args.section:
        return _run_section(args)
    results = {
        "machine": {"cores": os.cpu_count(), "system": platform.platform()},
        "versions": {name: version(name) for name in ("sparkid3", "pyspark", "pyarrow", "numpy")},
        "rows": args.rows,
        "seed": args.seed,
    }
    for section in args.only:
        part = args.work / f"{section}.json"
        part.write_text("[]")
        again = [sys.executable, "-m", "benchmarks.run", *sys.argv[1:], "--section", section]
        subprocess.run(again, check=True)
        results[section] = json.loads(part.read_text())
        part.unlink()
        (args.work / "results.json").write_text(json.dumps(results, indent=1))
    print(f"Results are in {args.work / 'results.json'}", file=sys.stderr)


if __name__ == "__main__":
    main()
