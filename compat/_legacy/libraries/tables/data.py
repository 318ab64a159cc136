"""pandas, h5py and PyYAML."""

from compat._legacy.libraries.schema import SHIMS, Change, Keywords, through, written
from compat._legacy.tables.schema import Module, rows

_OF_BOTH = written("frames", "append as_matrix get_value get_values iteritems ix set_value")
_AXIS_SECOND = Keywords(positional="axis", kept=2)

CHANGES = [
    Change(
        "pandas",
        {"np": "numpy", "datetime": "datetime:datetime", **written("frames", "value_counts")},
        {
            **through("frames:reading_text", "read_csv read_table"),
            "concat": Keywords(positional="axis join", kept=1),
            "get_dummies": f"{SHIMS}.frames:get_dummies",
            "read_excel": Keywords({"sheetname": "sheet_name"}, dropped="encoding"),
        },
    ),
    Change(
        "pandas:DataFrame",
        {**_OF_BOTH, "applymap": "pandas:DataFrame.map"},
        {
            **written("frames", "fillna"),
            "any": Keywords(positional="axis", kept=1),
            "drop": _AXIS_SECOND,
            "dropna": Keywords(positional="axis how", kept=1),
            "pivot": Keywords(positional="index columns values", kept=1),
            "sort_values": Keywords(positional="axis ascending inplace", kept=2),
            "to_csv": Keywords({"line_terminator": "lineterminator"}, positional="sep", kept=2),
        },
    ),
    Change(
        "pandas:Series",
        {**_OF_BOTH, **written("frames", "nonzero ravel reshape")},
        {**written("frames", "fillna"), "drop": _AXIS_SECOND},
    ),
    Change("pandas.io.json", rows("pandas", "json_normalize")),
    Change("h5py:Dataset", written("stores", "value")),
    Change("h5py:File", wrap={"__init__": f"{SHIMS}.stores:opening_to_write"}),
    Change("yaml", wrap=through("stores:choosing_a_loader", "load load_all")),
]

MODULES = {
    "pandas.tools": Module(),
    "pandas.tools.plotting": Module(("pandas.plotting",)),
    "pandas.util.testing": Module(("pandas.testing",)),
}
