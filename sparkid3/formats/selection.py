"""The stored form of a selection: JSON with the fields of `Selection`."""

from sparkid3.core.results import Selection
from sparkid3.formats.envelope import SELECTION


def selection_to_json(selection: Selection) -> str:
    return SELECTION.dumps(selection.to_dict(), indent=1)


def selection_from_json(text: str, source: str) -> Selection:
    with SELECTION.reading(text, source) as (content, _):
        return Selection.from_dict(content)
