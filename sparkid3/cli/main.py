"""The entry point: runs one command, and turns how it ended into an exit code."""

import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from sparkid3.cli.console import log, notes_shown
from sparkid3.cli.job import CheckFailed, Job
from sparkid3.cli.run_record import without_secrets
from sparkid3.cli.settings import Settings, read_settings
from sparkid3.core.errors import InputError
from sparkid3.spark.pandas_warning import ignore_pandas_warning

SUCCESS, FAILURE, BAD_INPUT, CHECK_FAILED = 0, 1, 2, 3


def main(arguments: Sequence[str] | None = None) -> int:
    settings = Settings()
    with notes_shown(), warnings.catch_warnings():
        ignore_pandas_warning()
        try:
            name, settings = read_settings(sys.argv[1:] if arguments is None else arguments)
            with Job(name, settings) as job:
                import_module(f"sparkid3.cli.commands.{name}").run(job, settings)
        except KeyboardInterrupt:
            log.error("sparkid3: interrupted.")
            return FAILURE
        except Exception as error:
            code, message = _explained(error)
            log.error("sparkid3: %s", without_secrets(message), exc_info=bool(settings.verbose))
            return code
    return SUCCESS


def _explained(error: Exception) -> tuple[int, str]:
    if isinstance(error, CheckFailed):
        return CHECK_FAILED, f"{error} Nothing was published."
    if isinstance(error, InputError):
        return BAD_INPUT, str(error)
    # Some faults show only as Spark reads: a damaged file, or a cast in --where (class 22).
    signs = r"\[FAILED_READ_FILE.*|\[[A-Z_.]+\] .*SQLSTATE: 22.*|(?<=InputError: ).*"
    if found := re.search(signs, str(error)):
        return BAD_INPUT, found[0]
    cause = getattr(error, "java_exception", error)
    message = str(cause).strip().partition("\n")[0] or type(error).__name__
    return FAILURE, f"{message} (--verbose shows more.)"
