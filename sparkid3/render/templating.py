"""The templates, which escape every value and load from a directory or a zip file alike."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sparkid3.core.display import cell_text, printable
from sparkid3.render.wording import count_words, percent, rate_percent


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
    environment.filters.update(rate=rate_percent, p_value=_p_value, part_of=_part_of)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _without_control_characters(value: Any) -> Any:
    # Markup, a subclass of str, is what a macro or `tojson` has already made safe.
    return printable(value) if type(value) is str else value


def _p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else cell_text(p)


def _part_of(value: float | None, largest: float) -> float:
    """The length of a bar, from 0 to 100."""
    return round(100 * min(max(value or 0, 0) / largest, 1), 1) if largest > 0 else 0
