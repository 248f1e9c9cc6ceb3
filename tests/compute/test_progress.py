import io
import sys
import threading
import time

import pytest

from helpers.compute import progress


@pytest.fixture
def terminal(monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: True
    monkeypatch.setattr(sys, "__stderr__", stream)
    monkeypatch.setattr(progress, "REFRESH_INTERVAL_SECONDS", 0.01)
    return stream


def test_a_long_step_shows_its_elapsed_time(terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "PROGRESS_DELAY_SECONDS", 0.05)
    deadline = time.monotonic() + 20
    with progress.show_elapsed_time("Fitting"):
        while not terminal.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert "Fitting: 00:" in terminal.getvalue()
    assert capsys.readouterr() == ("", "")


def test_a_step_that_fails_at_once_shows_nothing_and_leaves_no_thread(terminal):
    threads = set(threading.enumerate())
    with pytest.raises(ValueError, match="invalid"), progress.show_elapsed_time("Fitting"):
        raise ValueError("invalid")
    assert terminal.getvalue() == ""
    assert set(threading.enumerate()) <= threads
