"""Who gets the old behaviour of other libraries. `tests/cases/libraries` has the values."""

import pytest

from tests.programs import compat_run, installed, python

PROBE = """\
import numpy as np, pandas as pd
def works(action):
    try:
        action()
    except (AttributeError, ImportError, ValueError):
        return False
    return True
print({
    works(lambda: np.array([[1], [1, 2]]) if np.__version__[:5] != "1.23." else pd.np),
    works(lambda: pd.DataFrame().as_matrix()),
    works(lambda: pd.np),
    works(lambda: __import__("pandas.tools.plotting")),
})
"""


def install(folder, name, required):
    record = folder / f"some_{name[::-1]}-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Name: some\nVersion: 1.0\nRequires-Python: {required}\n")
    (record / "RECORD").write_text(f"{name}.py,,\n")
    (folder / f"{name}.py").write_text(PROBE)


def test_own_modules_and_old_libraries_get_it_and_current_ones_do_not(tmp_path):
    install(tmp_path, "current", ">=3.10")
    install(tmp_path, "old", ">=2.7,!=3.0.*")
    (tmp_path / "own.py").write_text(PROBE)
    done = compat_run("-c", "import current, old, own", cwd=tmp_path)
    assert done.stdout.split() == ["{False}", "{True}", "{True}"], done.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["-m", "compat", "run", "--no-removed-names", "-c", PROBE],
        ["-c", f"import compat._legacy.install\n{PROBE}"],
    ],
    ids=["switched off", "without run"],
)
def test_libraries_stay_as_they_are(tmp_path, words):
    assert python(*words, cwd=tmp_path).stdout == "{False}\n"


def test_no_library_is_imported_unasked(tmp_path):
    source = "import sys; print({'numpy', 'pandas', 'h5py', 'yaml', 'PIL'} & set(sys.modules))"
    assert compat_run("-c", source, cwd=tmp_path).stdout == "set()\n"


def test_changed_functions_can_be_pickled_and_mocked(tmp_path):
    source = """if 1:
        import io, pickle, random, numpy as np
        from unittest import mock
        functions = [np.mean, vars(np)["mean"], np.array, random.sample, open, io.open]
        print(pickle.loads(pickle.dumps(functions))[1]([1, 3]))
        print(pickle.loads(pickle.dumps(random.sample))([5], 1))
        with mock.patch("numpy.array", return_value="mocked"):
            print(np.array([]))
        print(np.array([[1], []]).dtype)
    """
    done = compat_run("-c", source, cwd=tmp_path)
    assert done.stdout.split() == ["2.0", "[5]", "mocked", "object"], done.stderr


def test_every_row_resolves(tmp_path):
    source = """if 1:
        import importlib
        from compat.v1 import _namespace
        from compat._legacy.libraries import tables
        owners = {change.owner for change in tables.CHANGES} | {*tables.MODULES}
        rows = [row for c in tables.CHANGES for row in (*c.add.values(), *c.wrap.values())]
        rows += [row for m in tables.MODULES.values() for row in (*m.sources, *m.names.values())]
        for row in sorted(owners) + [row for row in rows if isinstance(row, str)]:
            try:
                _namespace.load(row)
            except (AttributeError, ImportError) as error:
                print(row, error)
    """
    needs = (
        "scipy==1.15.3 scikit-learn==1.7.2 joblib==1.5.2 threadpoolctl==3.6.0 networkx==3.4.2 "
        "matplotlib==3.10.7 contourpy==1.3.2 cycler fonttools kiwisolver pyparsing"
    )
    done = compat_run("-c", source, cwd=tmp_path, paths=map(installed, needs.split()))
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_old_behaviour_holds_in_a_function_that_autograph_rewrites(tmp_path):
    (tmp_path / "program.py").write_text(
        "import numpy as np, tensorflow as tf\n"
        "@tf.function\n"
        "def count():\n"
        "    return len(np.array([[1], []])) + len(open(__file__, 'rU').read(1))\n"
        "print(int(count()))\n"
    )
    done = compat_run("program.py", api=2, cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("3\n", "")
