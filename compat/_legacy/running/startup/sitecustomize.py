"""Has a Python that was started below `compat run` take over its options.

This folder is on `PYTHONPATH` there, so every Python runs this file, however old. Any but the
parent's own installation is left as it is.
"""

import os
import sys


def _inherit():  # type: () -> None
    import json

    parent = json.loads(os.environ["TF_COMPAT_RUN"])
    if parent["python"] != [os.path.realpath(sys.prefix), sys.version]:
        return
    words = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    is_module = words[-2:] == ["-m", "compat"] or words[-1:] == ["-mcompat"]
    if is_module or os.path.basename(sys.argv[0]) == "tf-compat":
        return  # It has options of its own.
    sys.path.insert(0, parent["home"])
    try:
        from compat._legacy.running.runner import join_parent
    finally:
        sys.path.remove(parent["home"])
    join_parent(parent["options"])


def _give_way():  # type: () -> None
    """Leaves the search path, and runs the `sitecustomize` that this one hides."""
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if __name__ not in str(error):
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    _give_way()
if (
    os.environ.get("TF_COMPAT_RUN", "").startswith("{")
    and "compat._legacy.running.runner" not in sys.modules
):
    _inherit()
