import json
import os

import pytest

from compat import cli
from compat.migrate.rewriting import rewrite
from tests.programs import python

INSTALL = "import compat\ncompat.install(api=1)\n"


def rewritten(path, data, **options):
    path.write_bytes(data)
    rewrite([str(path)], write=True, **options)
    result = path.read_bytes()
    assert rewrite([str(path)], write=True).diffs == {}, "a second run changes nothing"
    return result


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import tensorflow as tf  # why", "import compat.v1 as tf  # why"),
        ("import os, tensorflow", "import os, compat.v1 as tensorflow"),
        ("import tensorflow.contrib.slim", "import compat.v1 as tensorflow"),
        ("import tensorflow.compat.v1 as tf", "import compat.v1 as tf"),
        ("import tensorflow.contrib.slim as slim", "import compat.v1.contrib.slim as slim"),
        (
            "if 1:\n\tfrom tensorflow.contrib import (  # one\n\t  rnn,\n\t  slim)",
            "if 1:\n\tfrom compat.v1.contrib import (  # one\n\t  rnn,\n\t  slim)",
        ),
        ("s = 'é'; import \\\n tensorflow as tf", "s = 'é'; import \\\n compat.v1 as tf"),
        ("from tensorflow.core.framework import graph_pb2", None),
        ("from . import tensorflow\n'import tensorflow'", None),
        ("import tensorflow as tf\nfrom compat import train", None),
        ("import keras", f"{INSTALL}import keras"),
        (
            "'''Doc.'''\nimport tensorflow as tf\nfrom tensorflow.python.ops import nn",
            f"'''Doc.'''\n{INSTALL}import tensorflow as tf\nfrom tensorflow.python.ops import nn",
        ),
        (
            "def f():\n  import keras\ntry: import tf_slim\nexcept ImportError: pass",
            "def f():\n  import compat\n  compat.install(api=1)\n  import keras\n"
            "try: import compat; compat.install(api=1); import tf_slim\nexcept ImportError: pass",
        ),
        (
            "from tensorflow.python.util import compat",
            "import compat as tf_compat\ntf_compat.install(api=1)\n"
            "from tensorflow.python.util import compat",
        ),
        (
            "import tensorflow as tf\ntf.optimizers.Adam",
            "import compat\ncompat.install(api=2)\nimport tensorflow as tf\ntf.optimizers.Adam",
        ),
        (
            "import collections, numpy as np\nnp.float, np.Inf.real, collections.Iterable",
            "import collections, numpy as np\nfloat, np.inf.real, collections.abc.Iterable",
        ),
    ],
)
def test_statement(old, new, tmp_path):
    assert rewritten(tmp_path / "a.py", old.encode()).decode() == (new or old)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "head"),
    [
        ("utf-8", "# 模型\x0c\u2028"),
        ("utf-8-sig", "# 模型"),
        ("gbk", "# -*- coding: gbk -*- 模型"),
        ("latin-1", "#!/bin/python\n# coding=latin-1\n# é\x85"),
    ],
)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import tensorflow as tf", "import compat.v1 as tf"),
        ("import keras", INSTALL + "import keras"),
    ],
)
def test_every_other_byte_stays(old, new, encoding, head, end, tmp_path):
    def saved(statement):
        return f"{head}\n{statement} \n\nx = 1".replace("\n", end).encode(encoding)

    assert rewritten(tmp_path / "模型 é.py", saved(old)) == saved(new)


@pytest.mark.parametrize("layout", [{"indent": 1, "ensure_ascii": False}, {}])
def test_notebook_keeps_its_layout(layout, tmp_path):
    def saved(*lines):
        cells = [
            {"cell_type": "markdown", "source": ['import keras "source": é']},
            {"cell_type": "code", "metadata": {"source": 1}, "source": ["!ls é\n", *lines]},
            {"cell_type": "code", "source": "import tensorflow as tf"},
        ]
        return json.dumps({"cells": cells}, **layout).encode()

    new = saved(*INSTALL.splitlines(True), "import keras")
    assert rewritten(tmp_path / "n.ipynb", saved("import keras")) == new


def test_install_can_be_asked_for(tmp_path):
    old = b"import tensorflow as tf\n"
    assert rewritten(tmp_path / "a.py", old, install=True) == INSTALL.encode() + old


def test_only_write_changes_files_and_a_bad_one_stops_nothing(tmp_path, capsys):
    (tmp_path / "a.py").write_text("print 'old'\n")
    real = tmp_path / "real.txt"
    real.write_text("import tensorflow as tf\nimport numpy as np\nnp.asscalar\n")
    real.chmod(0o751)
    (tmp_path / "link.py").symlink_to(real)

    assert cli.main(["rewrite", str(tmp_path)]) == 1
    shown = capsys.readouterr()
    assert "-import tensorflow as tf\n+import compat.v1 as tf\n" in shown.out
    assert "a.py:1: It looks like Python 2" in shown.err
    assert "link.py:3: numpy.asscalar: It exists only under `compat run`" in shown.err
    assert "tensorflow" in real.read_text()

    cli.main(["rewrite", "--write", str(tmp_path)])
    assert "compat.v1" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o751
    assert (tmp_path / "link.py").is_symlink()


def test_failed_write_loses_nothing(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "a.py").write_text("import tensorflow")
    monkeypatch.setattr(os, "fsync", full)
    (finding,) = rewrite([str(tmp_path)], write=True).findings
    assert finding.message == "Left unchanged: No space left on device."
    assert [path.read_text() for path in tmp_path.iterdir()] == ["import tensorflow"]


def test_own_compat_module_is_refused(tmp_path):
    (tmp_path / "compat.py").touch()
    (tmp_path / "a.py").write_text("import tensorflow")
    outcome = rewrite([str(tmp_path)], write=True)
    assert outcome.diffs == {}
    assert "Rename it" in outcome.findings[0].message


def test_rewritten_project_runs_on_plain_python(tmp_path):
    (tmp_path / "main.py").write_text(
        "import tensorflow.contrib.layers\n"
        "import tensorflow.compat.v1 as tf\n"
        "from tensorflow.keras.layers import Dense\n"
        "from tensorflow.contrib.layers import l2_regularizer\n"
        "import private\n"
        "x = tf.placeholder(tf.float32, [1, 1])\n"
        "y = private.twice(l2_regularizer(1.0)(x))\n"
        "print(tensorflow.Session().run(y, {x: [[2]]}), Dense(3)(x).shape)\n"
    )
    (tmp_path / "private.py").write_text(
        "from tensorflow.python.ops import array_ops\ntwice = lambda x: array_ops.stack([x, x])\n"
    )
    assert cli.main(["rewrite", "--write", str(tmp_path)]) == 0
    done = python("main.py", cwd=tmp_path)
    assert done.stdout == "[2. 2.] (1, 3)\n", done.stderr
