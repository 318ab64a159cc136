"""`check` beyond TensorFlow's names, and code that adapts to what is installed."""

import sys
import textwrap

from compat.migrate import checking, rewriting
from compat.migrate.checking import habits


def marked_and_found(tmp_path, source):
    source = textwrap.dedent(source)
    (tmp_path / "program.py").write_text(source)
    report = checking.check([str(tmp_path)])
    marked = [n for n, line in enumerate(source.splitlines(), 1) if line.endswith("# fails")]
    return marked, [finding.line for finding in report.findings]


def test_reports_what_run_does_not_put_back(tmp_path):
    mark = "# fails" if habits.numpy_is_at_least("2.4") else ""
    wraps = "# fails" if habits.numpy_is_at_least("2.0") else ""
    marked, found = marked_and_found(
        tmp_path,
        f"""\
        import imp, collections, numpy as np, pandas as pd, pkg_resources
        from distutils.version import LooseVersion
        from functools import reduce
        import cPickle  # fails
        cPickle.load, imp.load_source, collections.Iterable, pd.DataFrame.as_matrix, pd.np, reduce
        pd.rolling_mean  # fails
        xrange(3)  # fails
        np.uint8(255), np.int8(-128), int(np.random.choice(3)), np.random.choice(3, 1)[0]
        np.uint8(-1)  {wraps}
        action = np.random.choice(3, 1)  {mark}
        int(action)
        """,
    )
    assert found == marked


def test_guarded_code_counts_only_if_no_way_works(tmp_path):
    marked, found = marked_and_found(
        tmp_path,
        """\
        import contextlib, sys, six, numpy as np
        try:
            first = np.gone
            second = np.gone_too
        except:
            first = second = np.ones
        if "gone" in dir(np):
            np.gone
        modern = np.__version__ > "1"
        if not modern:
            np.gone
        hasattr(np, "gone") and np.gone()
        with contextlib.suppress(AttributeError):
            np.gone
        if sys.version_info[0] == 2:
            import cPickle
        text = unicode if six.PY2 else str
        def early():
            if hasattr(np, "ones"):
                return np.ones
            return np.gone
        try:
            np.ones
        except AttributeError:
            try:
                np.gone
            except AttributeError:
                np.gone_too
        try:
            np.gone  # fails
        except AttributeError:
            try:
                np.gone  # fails
            except AttributeError:
                np.gone_too  # fails
        try:
            np.gone  # fails
        except KeyboardInterrupt:
            pass
        if len(sys.argv) > 1:
            np.gone  # fails
        """,
    )
    assert found == marked


def test_absent_library_is_a_note_and_own_module_is_not_judged(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    (tmp_path / "commands.py").write_text("import networkx, commands\ncommands.run")
    report = checking.check([str(tmp_path)])
    assert not report.findings
    assert "Not installed, and so not checked: networkx." in report.as_text()


def test_rewrite_points_out_what_only_run_keeps(tmp_path):
    (tmp_path / "program.py").write_text("import scipy.misc, scipy.sparse\nscipy.misc.imread\n")
    outcome = rewriting.rewrite([str(tmp_path)], api=None, write=False, install=False)
    assert [finding.name for finding in outcome.findings] == ["scipy.misc", "scipy.misc.imread"]
