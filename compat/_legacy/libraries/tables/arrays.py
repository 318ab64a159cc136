"""NumPy's old behaviour. The names that it has merely lost are in `_tables/removed.py`."""

from compat._legacy.libraries.schema import SHIMS, Change, Keywords, through, written
from compat._legacy.tables.schema import Module

_TAKING_ARRAYS = (
    "append argmax argmin argsort array_equal array_split atleast_1d atleast_2d copy count_nonzero "
    "cumsum delete empty_like expand_dims flip fliplr flipud insert max mean min amax amin ndim "
    "nonzero ones_like ravel repeat resize roll shape size sort split squeeze swapaxes take tile "
    "transpose where zeros_like"
)
_FORMER_FILES = (
    "arraypad arraysetops function_base histograms index_tricks nanfunctions polynomial "
    "shape_base twodim_base type_check ufunclike utils"
)

CHANGES = [
    Change(
        "numpy",
        add=written("arrays", "find_common_type issubclass_ sctypes"),
        wrap={
            **through("arrays:taking_ragged", _TAKING_ARRAYS),
            **through("arrays:converting", "asanyarray asarray ascontiguousarray"),
            **through("arrays:joining", "column_stack concatenate dstack hstack stack vstack"),
            **through("arrays:saving", "save savez savez_compressed"),
            **through("arrays:spacing", "geomspace linspace logspace"),
            **through("arrays:counting", "histogram histogram2d histogramdd"),
            **through("arrays:summing", "sum"),
            **written("arrays", "array full load reshape set_printoptions unique"),
            **dict.fromkeys(
                ("nanpercentile", "nanquantile", "percentile", "quantile"),
                Keywords({"interpolation": "method"}),
            ),
        },
        then=f"{SHIMS}.arrays:print_plain_numbers",
    ),
    Change("numpy.random", wrap=through("arrays:taking_ragged", "choice permutation")),
]

MODULES = {
    **{f"numpy.lib.{name}": Module(("numpy",)) for name in _FORMER_FILES.split()},
    "numpy.testing.utils": Module(("numpy.testing",)),
}

SILENCED = [
    r"numpy\.core(\.\w+)? is deprecated",
    r"This function is deprecated\. Please call randint",
]
