"""Write api.md from the signatures and docstrings of everything that sparkid3 exports."""

import annotationlib
import inspect
import re
from functools import cached_property
from pathlib import Path

import sparkid3
from sparkid3.tree import Node

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

`make api` writes this page from the docstrings. The functions' keyword-only options are the
estimators' parameters of the same names, in snake_case. Each parameter of an estimator also has
Spark's usual getter and setter.
"""


def _signature(function) -> str:
    signature = inspect.signature(function, annotation_format=annotationlib.Format.STRING)
    parameters = [p for p in signature.parameters.values() if p.name not in ("self", "cls")]
    return signature.replace(parameters=parameters).format(
        max_width=90, quote_annotation_strings=False
    )


def _prose(thing) -> str:
    if not thing.__doc__:
        raise ValueError(f"{thing} is public, so it needs a docstring.")
    text = inspect.cleandoc(thing.__doc__).replace("Args:\n", "")
    return re.sub(r"(?m)^    (\w+): ", r"- `\1`: ", re.sub(r"\n {8}", " ", text))


def _members(kind: type):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("sparkid3.")]
    for base in ours:
        for name, member in vars(base).items():
            function = getattr(member, "__func__", member)
            if name.startswith("_") or getattr(function, "__name__", "") == "<lambda>":
                continue
            if isinstance(member, property | cached_property):
                yield f"`{name}`", member
            elif inspect.isfunction(function):
                yield f"`{name}{' '.join(_signature(function).split())}`", function


def reference() -> str:
    parts = [INTRODUCTION]
    for thing in [*(getattr(sparkid3, n) for n in sparkid3.__all__ if n[0] != "_"), Node]:
        parts.append(f"## {thing.__name__}\n")
        function = vars(thing).get("__init__") if isinstance(thing, type) else thing
        if inspect.isfunction(thing) or hasattr(function, "__wrapped__"):
            parts.append(f"```python\n{thing.__name__}{_signature(function)}\n```\n")
        parts.append(f"{_prose(thing)}\n")
        if isinstance(thing, type):
            members = {title: " ".join(_prose(each).split()) for title, each in _members(thing)}
            parts.append("".join(f"- {title}: {text}\n" for title, text in members.items()))
    return "\n".join(filter(None, parts))


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
