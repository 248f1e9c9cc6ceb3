"""Show progress on the terminal that started the process, never in a notebook's output."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

# The display of a step that is usually short starts after this delay.
PROGRESS_DELAY_SECONDS = 3
REFRESH_INTERVAL_SECONDS = 0.5


class _ProgressBar(tqdm):
    """A bar without tqdm's monitor thread and semaphore, which a killed worker process leaks."""

    monitor_interval = 0
    _lock = threading.RLock()


def create_progress_bar(description: str, **options: Any) -> Any:
    """Return a transient `tqdm` with these `options`. It is disabled if there is no terminal."""
    terminal = sys.__stderr__
    is_disabled = terminal is None or not terminal.isatty()
    return _ProgressBar(
        desc=description, leave=False, file=terminal, disable=is_disabled, **options
    )


@contextmanager
def show_elapsed_time(description: str) -> Iterator[None]:
    """Show `description` and the elapsed time during a long step that has nothing to count."""
    is_finished = threading.Event()
    options = {"bar_format": "{desc}: {elapsed}", "delay": PROGRESS_DELAY_SECONDS, "miniters": 0}
    with create_progress_bar(description, **options) as progress_bar:
        if progress_bar.disable:
            yield
            return

        def refresh_until_finished() -> None:
            while not is_finished.wait(REFRESH_INTERVAL_SECONDS):
                progress_bar.update(0)

        thread = threading.Thread(target=refresh_until_finished, daemon=True)
        thread.start()
        try:
            yield
        finally:
            is_finished.set()
            thread.join()
