"""A run's settings: its flags, over those of a TOML file."""

import argparse
import difflib
import tomllib
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from sparkid3.cli.arguments import COMMANDS
from sparkid3.cli.arguments.common import Command
from sparkid3.cli.flags import MARKERS, SWITCH, Flag, split_commas
from sparkid3.core.errors import InputError
from sparkid3.version import __version__

_PARAM_NAMES = {"label": "labelCol", "driver_budget_mb": "driverBudgetMB"}


class Settings(dict[str, Any]):
    """Holds only what was given, by snake_case name. Anything else reads as None."""

    def __getattr__(self, key: str) -> Any:
        return self.get(key)

    def among(self, flags: Iterable[Flag]) -> dict[str, Any]:
        return {flag.key: self[flag.key] for flag in flags if flag.key in self}

    def params(self, flags: Iterable[Flag]) -> dict[str, Any]:
        """As keywords for an estimator."""
        return {param_name(key): value for key, value in self.among(flags).items()}

    def require(self, *keys: str) -> None:
        if absent := [_spelling(key) for key in keys if key not in self]:
            raise InputError(f"Give {' and '.join(absent)}. See --help.")

    def refuse(self, keys: Iterable[str], why: str) -> None:
        for key in keys:
            if self.get(key, False) is not False:
                raise InputError(f"{_spelling(key)} {why}.")


def param_name(key: str) -> str:
    first, *others = key.split("_")
    return _PARAM_NAMES.get(key, first + "".join(map(str.title, others)))


def _spelling(key: str) -> str:
    return "DATA" if key == "data" else f"--{key.replace('_', '-')}"


def read_settings(arguments: Sequence[str]) -> tuple[str, Settings]:
    """The command's name, and its settings."""
    given = vars(_parser().parse_args(arguments))
    name = given.pop("command")
    if "missing" in given:
        given["missing"] = [marker for text in given["missing"] for marker in split_commas(text)]
    stored = _read_toml(given["config"], name) if "config" in given else {}
    settings = Settings(stored | given)
    settings.require(*COMMANDS[name].required)
    return name, settings


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See --help.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser("sparkid3", description="ID3 trees and feature selection on Apache Spark.")
    parser.add_argument("--version", action="version", version=f"sparkid3 {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=command.summary,
            description=command.summary,
            usage=f"sparkid3 {name} {command.subject.name.upper()} [options]",
            prog=f"sparkid3 {name}",
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,  # a later flag must not change what a scheduled command means
        )
        _add_flags(subparser, command)
    return parser


def _add_flags(parser: argparse.ArgumentParser, command: Command) -> None:
    subject = command.subject
    parser.add_argument(subject.key, nargs="?", metavar=subject.name.upper(), help=subject.help)
    parser.add_argument("--config", metavar="PATH", help="a TOML file of settings; flags win")
    for title, flags in command.groups.items():
        group = parser.add_argument_group(title)
        for flag in flags:
            form: dict[str, Any] = {"type": flag.kind.parse, "metavar": flag.kind.metavar}
            if flag.kind is SWITCH:
                form = {"action": argparse.BooleanOptionalAction}
            elif flag.kind.many:
                form |= {"action": "extend", "nargs": "*" if flag.kind is MARKERS else "+"}
            elif flag.bare is not None:
                form |= {"nargs": "?", "const": flag.bare}
            spellings = ["--label", "--label-col"] if flag.name == "label" else [f"--{flag.name}"]
            group.add_argument(*spellings, help=flag.help, **form)


def _read_toml(path: str, command: str) -> dict[str, Any]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            content = tomllib.loads(file.read())
    except (OSError, ValueError) as error:
        raise InputError(f"The settings in {path} cannot be read: {error}.") from None
    flags, settings = {flag.name: flag for flag in COMMANDS[command].flags}, {}
    for name, value in content.items():
        flag = flags.get(name.replace("_", "-"))
        if flag is None:
            nearest = difflib.get_close_matches(name, flags, n=1)
            hint = f"Did you mean {nearest[0]}?" if nearest else "Its settings are its flags."
            raise InputError(f"{path}: {command} has no setting {name!r}. {hint}")
        try:
            settings[flag.key] = _checked(flag, value)
        except ValueError:
            raise InputError(f"{path}: {name} is {value!r}; use {flag.kind.description}.") from None
    return settings


def _checked(flag: Flag, value: Any) -> Any:
    if value is True and flag.bare is not None:
        return flag.bare
    # Exact types, since to `isinstance` a boolean is a whole number.
    if type(value) not in flag.kind.toml_types:
        raise ValueError
    if flag.kind.many and not all(isinstance(item, str) for item in value):
        raise ValueError
    return flag.kind.parse(value) if isinstance(value, str) else value
