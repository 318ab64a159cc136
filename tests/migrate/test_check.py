import json
import textwrap

import pytest

from compat import cli
from compat.migrate import checking, parsing, project, sources, uses
from tests.programs import python

PROJECT = {
    "common.py": "import tensorflow as tf\nslim = tf.contrib.slim\n",
    "good.py": """\
        import numpy as np
        import tensorflow as tf
        from tensorflow.contrib import layers
        from tensorflow.python.ops import array_ops
        from keras.layers import Dense
        tf.Session, tf.flags.FLAGS.anything, np.float, layers.l2_regularizer, array_ops.stack
        tf.own_addition = 1
        print(tf.own_addition)
        try:
            from tensorflow.contrib import tensorrt
        except ImportError:
            tensorrt = None
        tensorrt.anything
        if hasattr(tf, "unheard_of"):
            tf.unheard_of()
        """,
    "bad.py": """\
        import tensorflow.compat.v1 as T
        import tensorflow.python.ops.unheard_of
        from common import slim, tf
        T.reduce_meen(1)
        T.keras.utils.multi_gpu_model
        slim.unheard_of
        tf.estimator.ModeKeys.UNHEARD_OF
        tf.optimizers.Adam, tf.placeholder
        try:
            from tensorflow import neither
        except ImportError:
            from tensorflow import nor
        """,
    "python2.py": "import tensorflow as tf\nprint 'old'\n",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(textwrap.dedent(text), encoding="utf-8")


def names_in(text):
    found = uses.usage([parsing.parse(textwrap.dedent(text))])
    return [(use.line, use.name) for use in found.uses if not use.imported]


def test_reports_exactly_what_fails_at_run_time(tmp_path, monkeypatch, capsys):
    write(tmp_path, PROJECT)
    monkeypatch.chdir(tmp_path)

    assert cli.main(["check", "--format", "json", "."]) == 1

    report = json.loads(capsys.readouterr().out)
    assert (report["files"], report["api"]) == (4, 1)
    assert [(f["path"], f["line"], f["name"]) for f in report["findings"]] == [
        ("bad.py", 2, "tensorflow.python.ops.unheard_of"),
        ("bad.py", 4, "tensorflow.compat.v1.reduce_meen"),
        ("bad.py", 5, "tensorflow.compat.v1.keras.utils.multi_gpu_model"),
        ("bad.py", 6, "tensorflow.contrib.slim.unheard_of"),
        ("bad.py", 7, "tensorflow.estimator.ModeKeys.UNHEARD_OF"),
        ("bad.py", 8, "tensorflow.optimizers.Adam"),
        ("bad.py", 10, "tensorflow.neither"),
        ("bad.py", 12, "tensorflow.nor"),
        ("python2.py", 2, ""),
    ]
    messages = [finding["message"] for finding in report["findings"]]
    assert "tf.compat.v1.reduce_mean" in messages[1]
    assert "MirroredStrategy" in messages[2]
    assert "tf.compat.v2.optimizers.Adam" in messages[5]
    assert "Python 2" in messages[-1]


def test_clean_project_exits_with_0(tmp_path, capsys):
    write(tmp_path, {"plain.py": "import os\n"})
    assert cli.main(["check", str(tmp_path)]) == 0
    assert capsys.readouterr().out == "No findings in 1 file.\nNothing here uses TensorFlow.\n"


@pytest.mark.parametrize("command", ["check", "rewrite"])
@pytest.mark.parametrize(("name", "cause"), [("absent", "no file or folder"), ("", "no .py files")])
def test_misuse_exits_with_2(command, name, cause, tmp_path, capsys):
    assert cli.main([command, str(tmp_path / name)]) == 2
    assert cause in capsys.readouterr().err


def test_help_loads_nothing_heavy(tmp_path):
    code = """if 1:
        import sys, compat.cli, compat.migrate
        try: compat.cli.main(["verify", "--help"])
        except SystemExit: print({"libcst", "numpy", "tensorflow"} & set(sys.modules))
    """
    assert python("-c", code, cwd=tmp_path).stdout.endswith("set()\n")


def test_aliases_follow_pythons_scopes():
    assert names_in("""\
        def early():
            return tf.a
        import tensorflow as tf, importlib
        nn = tf.nn
        def shadowed(tf, default=nn.b):
            return tf.no
        class Holder:
            tf = None
            def method(self):
                return tf.c(), [tf.no for tf in ()], f"{nn.d}"
        getattr(tf, "e"), getattr(tf, "no", None), "tf.no"
        nn = 3
        """) == [
        (4, "tensorflow.nn"),
        (5, "tensorflow.nn.b"),
        (11, "tensorflow.e"),
        (2, "tensorflow.a"),
        (10, "tensorflow.c"),
    ]


def test_long_expressions_need_no_recursion():
    assert len(names_in("import tensorflow as tf\n" + "+".join(["tf.a"] * 1200))) == 1200


@pytest.mark.parametrize(
    ("code", "api", "firm"),
    [
        ("tf.placeholder", 1, True),
        ("tf.contrib.layers", 1, True),
        ("tf.estimator.inputs", 1, True),
        ("tf.optimizers.Adam", 2, True),
        ("tf.summary.create_file_writer, tf.summary.scalar", 2, True),
        ("tf.estimator.Estimator", 1, False),
        ("tf.estimator.Estimator, tf.compat.v1.train.get_global_step", 2, False),
        ("tf.constant(1).numpy()", 2, False),
        ("tf.compat.v1.placeholder", 1, False),
        ("import compat; compat.install(2)", 2, True),
    ],
)
def test_api_that_fits(code, api, firm, tmp_path):
    write(tmp_path, {"main.py": f"import tensorflow as tf\n{code}\n"})
    (file,) = project.load([str(tmp_path)])
    assert (file.choice.api, file.choice.firm) == (api, firm)


def test_a_module_follows_its_program(tmp_path):
    files = {
        "main.py": "import tensorflow as tf, tools\ntf.Session",
        "tools.py": "import tensorflow as tf\ntf.function",
    }
    write(tmp_path, files)
    assert [file.choice.api for file in project.load([str(tmp_path)])] == [1, 1]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.py", b"try: pass\nexcept OSError, e: pass\n", "Python 2"),
        ("a.py", b"def f(:\n", "not valid Python 3"),
        ("a.py", b"x = " + b"(" * 500 + b")" * 500, "nested more deeply"),
        ("a.py", b"x = " + b"-" * 50_000 + b"1", "nested more deeply"),
        ("a.py", b"x = 1" + b"+1" * 50_000, "nested more deeply"),
        ("a.py", b"#" * (sources.MAX_SOURCE_BYTES + 1), "limit of 10 MiB"),
        ("a.py", "x = 1".encode("utf-16"), "UTF-16"),
        ("a.py", "x = '模型'".encode("gbk"), "coding: gbk"),
        ("a.py", b"# coding: unheard-of\n", "coding line"),
        ("a.py", b"\0\1", "null bytes"),
        ("a.ipynb", b"{", "must be JSON"),
        ("a.ipynb", b"[1]", "not a Jupyter notebook"),
        ("a.ipynb", b"[" * 100_000, "nested more deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_is_named_with_its_cause(name, data, cause, tmp_path):
    (tmp_path / name).write_bytes(data)
    (tmp_path / "z.py").write_text("x = 1")
    report = checking.check([str(tmp_path)])
    (finding,) = report.findings
    assert (report.files, finding.path, finding.kind) == (2, str(tmp_path / name), "unreadable")
    assert cause in finding.message


def test_notebook_cells_share_names_and_keep_their_lines(tmp_path):
    cells = [
        "%matplotlib inline\n!echo it's \\\n  here\npip install x\nimport tensorflow as tf",
        "%%bash\ntf.no",
        "%%time\nfiles = !ls\nx = (7\n  % tf.a)\ntf.no?\nif x:\n    %time tf.b()",
        "print 'old'",
        "  tf.c",
    ]
    notebook = {"cells": [{"cell_type": "code", "source": cell} for cell in cells]}
    notebook["cells"].insert(0, {"cell_type": "markdown", "source": "tf.no"})
    (tmp_path / "n.ipynb").write_text(json.dumps(notebook), encoding="utf-8-sig")

    (file,) = project.load([str(tmp_path)])

    assert [(use.cell, use.line, use.name) for use in file.usage.uses] == [
        (2, 5, "tensorflow"),
        (4, 4, "tensorflow.a"),
        (4, 7, "tensorflow.b"),
        (6, 1, "tensorflow.c"),
    ]
    assert [(problem.cell, problem.line) for problem in file.source.problems] == [(5, 1)]


def test_environments_are_skipped_and_magics_in_scripts_are_not(tmp_path):
    (tmp_path / "env").mkdir()
    write(tmp_path, {"env/pyvenv.cfg": "", "env/old.py": "print 1", "a.py": "x = 1\n!ls\n"})
    (finding,) = checking.check([str(tmp_path)]).findings
    assert str(finding).startswith(f"{tmp_path / 'a.py'}:2: Only IPython")
