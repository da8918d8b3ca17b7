"""The name and version that every stored document begins with."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sparkid3.core.errors import InputError


@dataclass(frozen=True)
class Format:
    name: str
    version: int  # the one that is written; every earlier one can be read
    noun: str
    remedy: str  # what to do about a damaged document

    def wrap(self, content: dict[str, Any]) -> dict[str, Any]:
        return {"format": self.name, "version": self.version, **content}

    def dumps(self, content: dict[str, Any], indent: int | None = None) -> str:
        separators = None if indent else (",", ":")
        return json.dumps(self.wrap(content), indent=indent, separators=separators, allow_nan=False)

    @contextmanager
    def reading(self, document: Any, source: str) -> Iterator[tuple[dict[str, Any], int]]:
        """The content and the version of a document, given as JSON text or already parsed.

        A field that the block finds absent or malformed is reported as damage to the document.
        """
        if isinstance(document, str | bytes):
            try:
                document = json.loads(document)
            except (ValueError, RecursionError) as error:
                raise self.damaged(source, f"it is cut short or is not JSON ({error})") from None
        if not isinstance(document, dict) or document.get("format") != self.name:
            raise InputError(
                f'{source} is not a stored {self.noun}: it lacks "format": "{self.name}". '
                "Check the path."
            )
        version = document.get("version")
        if type(version) is not int or version < 1:
            raise self.damaged(source, "the version is unknown")
        if version > self.version:
            raise InputError(
                f"{source} was stored by a newer version of sparkid3, in format version {version}. "
                f"This one reads up to version {self.version}. Upgrade sparkid3."
            )
        try:
            yield {k: v for k, v in document.items() if k not in ("format", "version")}, version
        except InputError:
            raise
        except KeyError as error:
            raise self.damaged(source, f"the field {error} is absent") from None
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            raise self.damaged(source, str(error)) from None

    def damaged(self, source: str, why: str) -> InputError:
        return InputError(f"{source} is damaged: {why}. {self.remedy}")


_TRAIN_AGAIN = "Restore it from a copy, or train again."
MODEL = Format("sparkid3-model", 2, "model", _TRAIN_AGAIN)
TREE = Format("sparkid3-tree", 2, "tree", _TRAIN_AGAIN)
SELECTION = Format("sparkid3-selection", 2, "selection", "Run `select` again.")
COUNTS = Format("sparkid3-counts", 2, "set of counts", "Count that period again.")
RANKING = Format("sparkid3-ranking", 2, "ranking", "Run `rank` again.")
RUN = Format("sparkid3-run", 1, "run record", "Restore it from a copy.")
