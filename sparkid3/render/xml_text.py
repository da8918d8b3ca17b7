"""XML as text. ElementTree would recurse once for each level of a tree, and fail on a deep one."""

import re
from typing import Any
from xml.sax.saxutils import quoteattr

from sparkid3.core.errors import InputError

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def tag(element: str, /, *children: str, **attributes: Any) -> str:
    start = f"<{element}{attribute_text(**attributes)}"
    return "\n".join([f"{start}>", *children, f"</{element}>"]) if children else f"{start}/>"


def text_tag(element: str, text: object, /, **attributes: Any) -> str:
    """An element that holds plain words. Some readers keep only part of text outside CDATA."""
    return f"<{element}{attribute_text(**attributes)}><![CDATA[{text}]]></{element}>"


def attribute_text(**attributes: Any) -> str:
    for value in attributes.values():
        if isinstance(value, str) and _NOT_XML.search(value):
            raise InputError(
                f"XML cannot hold the control character in {value!r}. Remove it and train again."
            )
    return "".join(f" {name}={quoteattr(str(value))}" for name, value in attributes.items())
