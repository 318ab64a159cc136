"""Runs a program as the tasks of a TF_CONFIG cluster on localhost."""

import contextlib
import json
import os
import socket
import subprocess
import sys

from tests.programs import ROOT, TIMEOUT_S


def free_addresses(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("localhost", 0))) for _ in range(count)
        ]
        return [f"localhost:{server.getsockname()[1]}" for server in servers]


class Cluster(contextlib.ExitStack):
    """`sizes` gives each job's number of tasks. Leaving the block kills what still runs."""

    def __init__(self, folder, arguments, **sizes):
        super().__init__()
        addresses = iter(free_addresses(sum(sizes.values())))
        self._jobs = {job: [next(addresses) for _ in range(size)] for job, size in sizes.items()}
        self._folder, self._arguments = folder, arguments
        self._tasks = {}

    def start(self, job, index=0, *arguments):
        tf_config = json.dumps({"cluster": self._jobs, "task": {"type": job, "index": index}})
        task = subprocess.Popen(
            [sys.executable, *map(str, self._arguments), *arguments],
            cwd=self._folder,
            env={**os.environ, "TF_CONFIG": tf_config, "PYTHONPATH": str(ROOT)},
            stderr=self.enter_context(self._log(job, index).open("w")),
        )
        self.callback(task.wait)
        self.callback(task.kill)
        self._tasks[job, index] = task

    def expect_exit(self, job, index=0, status=0):
        """Waits for the task, and returns what it wrote to stderr."""
        found = self._tasks[job, index].wait(TIMEOUT_S)
        log = self._log(job, index).read_text()
        assert found == status, log[-3000:]
        return log

    def _log(self, job, index):
        return self._folder / f"{job}-{index}.log"
