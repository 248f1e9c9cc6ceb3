import os
import subprocess
import sys
import time

import psutil
import pytest

from helpers.compute.processes import create_local_mapper

SCRIPT = """
import time
from helpers.compute.processes import create_local_mapper
for _ in create_local_mapper(2)(time.sleep, [(0.2,)] * 999, "Sleeping"):
    print(flush=True)
"""
EXIT_TIMEOUT_SECONDS = 20


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(os.name != "posix", reason="An orphan keeps its parent's PID on Windows")
def test_workers_exit_when_their_parent_is_killed():
    with psutil.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        workers = parent.children()
        parent.kill()

    deadline = time.monotonic() + EXIT_TIMEOUT_SECONDS
    while any(map(is_running, workers)) and time.monotonic() < deadline:
        time.sleep(0.1)
    orphans = list(filter(is_running, workers))
    for orphan in orphans:
        orphan.kill()
    assert len(workers) >= 2
    assert orphans == []


def test_a_worker_that_holds_much_memory_is_not_restarted():
    def hold_memory(byte_count):
        sys.held_by_test = b"x" * byte_count
        time.sleep(0.6)  # loky checks the memory at most once a second
        return os.getpid()

    tasks = [(0,)] * 2 + [(350_000_000,)] * 6 + [(0,)] * 4
    assert len(set(create_local_mapper(2)(hold_memory, tasks, "Allocating"))) <= 2
