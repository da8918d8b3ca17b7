import io
import logging
import threading

from sparkid3.spark import job_context
from sparkid3.spark.job_context import JobContext


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_progress_is_a_bar_on_a_terminal_and_a_log_line_elsewhere(spark, monkeypatch, caplog):
    monkeypatch.setattr(job_context, "_QUIET_SECONDS", 0)
    with caplog.at_level(logging.INFO, "sparkid3"), JobContext(spark, "train") as job:
        job.report("level 2", 0.5)
    assert caplog.messages == ["train: level 2"]
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    with JobContext(spark, "train") as job:
        job.report("level 2", 0.5)
    assert " 50%|" in terminal.getvalue() and "train: level 2" in terminal.getvalue()
    assert not any("tqdm" in thread.name for thread in threading.enumerate())
