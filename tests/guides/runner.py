"""Runs several programs in one process. It keeps to what Python 3.7 has, for TensorFlow 1.15.

Standard input is a JSON list of [folder, code]. What each printed goes to the file that is named.
"""

import contextlib
import io
import json
import os
import sys
import traceback

side, destination = sys.argv[1:]
printed = []
for folder, code in json.load(sys.stdin):
    os.chdir(folder)
    with contextlib.redirect_stdout(io.StringIO()) as text:
        try:
            exec(code, {"__name__": "__main__"})
        except Exception:
            traceback.print_exc(file=text)
    printed.append(text.getvalue())
    if side == "before":
        import tensorflow as tf

        tf.reset_default_graph()
with open(destination, "w") as file:
    json.dump(printed, file)
