"""Runs the programs that it is sent, a line of JSON each, and answers with what they recorded.

Real TensorFlow 1.15 runs this file too, so it keeps to Python 3.7 and imports nothing of ours.
"""

import gc
import json
import os
import sys
import tempfile

import numpy as np
import tensorflow as tf


def describe(value):
    """The value's structure, types, shapes and numbers, in terms that JSON has."""
    if isinstance(value, dict):
        return {"kind": "dict", "items": [[key, describe(value[key])] for key in sorted(value)]}
    if isinstance(value, (list, tuple)):
        return {"kind": type(value).__name__, "items": list(enumerate(map(describe, value)))}
    if value is None:
        return {"kind": "None", "values": []}
    array = np.asarray(value)
    values = [v.decode() if isinstance(v, bytes) else v for v in array.ravel().tolist()]
    return {"kind": f"{type(value).__name__} {array.dtype} {array.shape}", "values": values}


def run(source, session):
    records = []
    scope = {
        "tf": tf,
        "np": np,
        "Session": session,
        "record": lambda label, value: records.append([label, describe(value)]),
    }
    with tempfile.TemporaryDirectory() as scope["folder"], tf.Graph().as_default():
        try:
            exec(compile(source, "program", "exec"), scope)
        except Exception as error:
            return {"records": records, "error": type(error).__name__, "message": str(error)[:600]}
    return {"records": records}


def serve(session):
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    tf.logging.set_verbosity(tf.logging.ERROR)
    gc.freeze()  # or every collection visits all of TensorFlow
    print(json.dumps(tf.__version__), file=answers, flush=True)
    for line in sys.stdin:
        print(json.dumps(run(json.loads(line), session)), file=answers, flush=True)


if __name__ == "__main__":
    serve(tf.Session)
