"""The templates, which escape every value and load from a directory or a zip file alike."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sparkid3.core.display import cell_text, printable
from sparkid3.render.wording import count_words, percent


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("sparkid3.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_without_control_characters,
    )
    environment.filters.update(cell=cell_text, number=count_words, percent=percent)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _without_control_characters(value: Any) -> Any:
    # Markup, a subclass of str, is what a macro or `tojson` has already made safe.
    return printable(value) if type(value) is str else value
