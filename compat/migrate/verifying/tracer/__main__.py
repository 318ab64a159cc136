"""Runs a program and records what it computes: `python tracer SETTINGS.json PROGRAM ARGS`.

This folder runs on both sides, so it must stay plain Python 3.7 that needs only TensorFlow.
"""

from __future__ import annotations

import atexit
import importlib
import json
import os
import platform
import random
import runpy
import sys
import types


def main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    with open(sys.argv[1], encoding="utf-8") as file:
        settings = json.load(file)
    program = sys.argv[2:]
    folder = os.getcwd() if program[0] == "-m" else os.path.dirname(os.path.abspath(program[0]))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]

    # A package of its own, so that no name of ours can collide with one of the program's.
    package = sys.modules["_tf_compat_tracer"] = types.ModuleType("_tf_compat_tracer")
    package.__path__ = [here]
    import numpy as np
    import tensorflow as tf

    log = importlib.import_module("_tf_compat_tracer.log").Log(settings["trace"])
    log.write("start", tensorflow=tf.__version__, python=platform.python_version())
    atexit.register(importlib.import_module("_tf_compat_tracer.watch").install(log, settings))

    random.seed(0)
    np.random.seed(0)
    sys.path.insert(0, folder)
    if program[0] == "-m":
        sys.argv[:] = program[1:]
        runpy.run_module(program[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv[:] = program
        runpy.run_path(program[0], run_name="__main__")


if __name__ == "__main__":
    main()
