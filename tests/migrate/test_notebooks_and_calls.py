"""What IPython adds to Python, and the arguments and methods that `check` judges."""

import json
import textwrap

import pytest

from compat.migrate import checking
from compat.migrate.rewriting import rewrite

OLD = "import tensorflow as tf\ntf.Session"
NEW = "import compat.v1 as tf\ntf.Session"
INSTALL = "import compat\ncompat.install(api=1)\n"


def save(path, cells):
    path.write_text(json.dumps({"cells": [{"cell_type": "code", "source": s} for s in cells]}))


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["%tensorflow_version 1.x", OLD], ["# %tensorflow_version 1.x", NEW]),
        (["if 1:\n  %tensorflow_version 1.x"], ["if 1:\n  pass  # %tensorflow_version 1.x"]),
        (["try:\n  %tensorflow_version 2.x\nexcept Exception:\n  pass"], None),
        (
            [f"# title\n%%writefile -a 'a b.py'\n{OLD}"],
            [f"# title\n%%writefile -a 'a b.py'\n{NEW}"],
        ),
        ([f"%%writefile notes.txt\n{OLD}", f"%%time\n%%bash\n{OLD}"], None),
        (
            ["%%file a.py\nimport keras", "import keras"],
            [f"%%file a.py\n{INSTALL}import keras", f"{INSTALL}import keras"],
        ),
        *(
            ([f"{line}\n{OLD}"], [f"{line}\n{NEW}"])
            for line in ("d['k'] = !ls", "a.b, c = %sx ls", "/print 1", ",f a b", "d['k']?")
        ),
        (
            [">>> import tensorflow as tf\n>>> tf.Session"],
            [">>> import compat.v1 as tf\n>>> tf.Session"],
        ),
    ],
)
def test_rewrite_takes_what_ipython_runs(tmp_path, cells, wanted):
    save(path := tmp_path / "n.ipynb", cells)

    assert rewrite([str(path)], write=True).findings == []
    assert [cell["source"] for cell in json.loads(path.read_text())["cells"]] == (wanted or cells)


def test_check_judges_calls_whose_receiver_is_evident(tmp_path):
    code = """\
        import pandas as pd
        import tensorflow as tf
        tf.reduce_sum(1, keep_dims=True)
        tf.compat.v1.reduce_sum(1, keep_dims=True)
        table = pd.read_csv("a.csv")
        table.sort("a")
        table.sort_index(by="a")
        table.append(table), table.to_csv("b.csv", line_terminator="\\n"), table.column.sum()
        unclear = pd.DataFrame()
        unclear = unclear.values
        unclear.sort()
        def elsewhere(table):
            table.sort()
        if hasattr(table, "sort"):
            table.sort()
        %timeit -n 3 pd.Series([1]).order()
        """
    save(path := tmp_path / "n.ipynb", ["%tensorflow_version 2.x", textwrap.dedent(code)])

    report = checking.check([str(path)])

    assert report.api == 2
    assert [(f.cell, f.line, f.name, f.message.partition(". ")[0]) for f in report.findings] == [
        (1, 1, "", "%tensorflow_version stops a notebook today"),
        (2, 3, "tensorflow.reduce_sum", "It takes no argument keep_dims"),
        (2, 6, "pandas.read_csv().sort", "There is no such method"),
        (2, 7, "pandas.read_csv().sort_index", "It takes no argument by"),
        (2, 16, "pandas.Series().order", "There is no such method"),
    ]
