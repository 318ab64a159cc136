"""Names that NumPy and the standard library have removed, which return under `compat run` only."""

from compat._legacy.tables.schema import Patch, Row

_SHIMS = "compat._legacy.shims.removed"
_NUMPY = {
    "inf": "Inf Infinity PINF infty",
    "nan": "NAN NaN",
    "float64": "float_",
    "complex128": "cfloat complex_",
    "complex64": "singlecomplex",
    "longdouble": "longfloat",
    "clongdouble": "clongfloat longcomplex",
    "bytes_": "bytes0 string_",
    "str_": "str0 unicode_",
    "bool_": "bool8",
    "intp": "int0",
    "uintp": "uint0",
    "object_": "object0",
    "all": "alltrue",
    "any": "sometrue",
    "asmatrix": "mat",
    "cumprod": "cumproduct",
    "ndim": "rank",
    "prod": "product",
    "round": "round_",
    "sctypeDict": "typeDict",
    "trapezoid": "trapz",
    "vstack": "row_stack",
    "exceptions.AxisError": "AxisError",
    "exceptions.ComplexWarning": "ComplexWarning",
    "exceptions.RankWarning": "RankWarning",
    "exceptions.VisibleDeprecationWarning": "VisibleDeprecationWarning",
}
_ABSTRACT_COLLECTIONS = (
    "AsyncGenerator AsyncIterable AsyncIterator Awaitable Callable Collection Container Coroutine "
    "Generator Hashable ItemsView Iterable Iterator KeysView Mapping MappingView MutableMapping "
    "MutableSequence MutableSet Reversible Sequence Set Sized ValuesView"
)
_TEST_CASE = {
    "assertEquals": "assertEqual",
    "assertNotEquals": "assertNotEqual",
    "assertAlmostEquals": "assertAlmostEqual",
    "assertRaisesRegexp": "assertRaisesRegex",
    "assertRegexpMatches": "assertRegex",
}


def _written(names: str) -> dict[str, Row]:
    return {name: f"{_SHIMS}:{name}" for name in names.split()}


RESTORED = [
    Patch(
        "numpy",
        add={
            **{old: f"numpy:{new}" for new, olds in _NUMPY.items() for old in olds.split()},
            **{name: f"builtins:{name}" for name in ("complex", "float", "int", "object", "str")},
            "bool": "builtins:bool",  # These two are missing from 1.24 to 1.26.
            "long": "builtins:int",
            "unicode": "builtins:str",
            "math": "math",
            "warnings": "warnings",
            **_written("NINF NZERO PZERO alen asfarray asscalar cast in1d issubsctype msort"),
        },
        wrap={
            "fromstring": f"{_SHIMS}:reading_bytes",
            "__all__": f"{_SHIMS}:with_old_names",
        },
    ),
    Patch("numpy:ndarray", _written("itemset ptp tostring")),
    Patch("numpy:generic", _written("tostring")),
    Patch("numpy.lib", {"pad": "numpy:pad"}),
    Patch("PIL.Image", {"ANTIALIAS": "PIL.Image:LANCZOS"}),
    Patch("array:array", _written("tostring")),
    Patch("base64", {f"{verb}string": f"base64:{verb}bytes" for verb in ("decode", "encode")}),
    Patch("collections", {n: f"collections.abc:{n}" for n in _ABSTRACT_COLLECTIONS.split()}),
    Patch("configparser", {"SafeConfigParser": "configparser:ConfigParser"}),
    Patch("fractions", {"gcd": "math:gcd"}),
    Patch("html.parser:HTMLParser", _written("unescape")),
    Patch("inspect", _written("ArgSpec getargspec")),
    Patch("threading:Thread", {"isAlive": "threading:Thread.is_alive"}),
    Patch("time", {"clock": "time:process_time"}),
    Patch("unittest:TestCase", {old: f"unittest:TestCase.{n}" for old, n in _TEST_CASE.items()}),
    Patch("xml.etree.ElementTree:Element", _written("getchildren getiterator")),
]
