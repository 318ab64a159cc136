"""The cause and the way out, in one line, for the errors that old habits end in."""

import re

from compat._legacy.libraries.tables import gone
from compat._legacy.options import Options

_PYTHON_2 = "This is Python 2 code. Convert it first, with `futurize -w` or `2to3 -w`."
_HOLD = f"Install the versions that allow it: {gone.INSTALL_EXTRA}"

# The first pattern that is found in `ErrorName: message` counts.
_HINTS = {
    r"^TypeError: only 0-dimensional arrays can be converted": gone.ONE_ELEMENT,
    r"^ValueError: .*inhomogeneous": (
        "NumPy 1.24 stopped making arrays from lists of unequal length. "
        "Wrap the list in np.array(..., dtype=object)."
    ),
    r"^ValueError: Unable to avoid copy": (
        "In NumPy 2, copy=False forbids a copy. Use np.asarray instead."
    ),
    r"^OverflowError: Python integer -?\d+ out of bounds for": (
        "NumPy 2 keeps a small integer type beside a Python number, where NumPy 1 widened it or "
        "wrapped round. Convert the array first, as in x.astype(int)."
    ),
    r"^TypeError: arrays to stack must be passed as a": (
        "NumPy 1.24 stopped stacking generators. Wrap the argument in list(...)."
    ),
    r"^TypeError: (numpy boolean subtract|The numpy boolean negative)": (
        "NumPy 1.13 stopped subtracting and negating booleans. Use ^ and ~."
    ),
    r"^IndexError: only integers, slices": (
        "Old NumPy took floats, and lists of slices, as indices. Divide with //, or wrap the index "
        "in int(...) or tuple(...)."
    ),
    r"^TypeError: ('(numpy\.)?float\d*' object cannot be interpreted as an int|slice indices)"
    r"|^TypeError: expected a sequence of integers or a single integer, got '[^']*\d\.\d": (
        "In Python 2, / between integers gave an integer, and old NumPy took floats as sizes. "
        "Divide with //, or wrap the number in int(...)."
    ),
    r"^ValueError: (Object arrays cannot be loaded|.*contains pickled)": (
        "NumPy 1.16.3 stopped loading pickles unasked. If you trust the file, pass "
        "allow_pickle=True to np.load."
    ),
    r"^(UnicodeError: Unpickling|UnicodeDecodeError: 'ascii' codec)": (
        "If this is a pickle that Python 2 wrote, load it with encoding='latin1'."
    ),
    r"numpy\.dtype size changed|multiarray failed to import|_ARRAY_API not found": (
        "A compiled module was built for NumPy 1. Build it again, or upgrade its package."
    ),
    r"^AttributeError: 'str' object has no attribute 'decode'": (
        "The value is text already, as attributes are from h5py 3 on and all strings in Python 3. "
        "Remove the .decode(...)."
    ),
    r"^ConstructorError: .*python/": (
        "PyYAML stopped building arbitrary objects unasked. If you trust the file, pass "
        "Loader=yaml.UnsafeLoader."
    ),
    r"^TypeError: Invalid value .* for dtype": (
        f"pandas 3 does not widen a column to fit a value. {_HOLD}"
    ),
    r"^NotImplementedError: `interp2d` has been removed": gone.INTERP2D,
    r"^RuntimeError: generator raised StopIteration": (
        "Since Python 3.7 a generator ends with `return`, not with StopIteration. Catch it there."
    ),
    r"^SyntaxError: (Missing parentheses|multiple exception types|leading zeros)": _PYTHON_2,
    r"^TabError": _PYTHON_2,
    rf"^NameError: name '({'|'.join(gone.PYTHON_2_BUILTINS)})' is not": _PYTHON_2,
    r"^AttributeError: '\w*[dD]ict' object has no attribute '(iter(items|keys|values)|has_key)'": (
        _PYTHON_2
    ),
    r"^TypeError: '(dict_\w+|map|filter|zip)' object is not subscriptable": _PYTHON_2,
    r"^ModuleNotFoundError: No module named '(scipy|matplotlib|pandas|sklearn|yaml)'"
    r"|^NameError: name 'scipy' is not defined": (  # how Keras's image transforms say that
        f"This installs the libraries that old programs commonly need: {gone.INSTALL_EXTRA}"
    ),
    r"^NotFoundError: .*\.so.*undefined symbol": (
        "This custom op was compiled for another TensorFlow. Compile it again."
    ),
}
_BY_API = {
    1: {
        r"^AttributeError: '(Symbolic)?Tensor' object has no attribute 'numpy'": (
            "The program expects eager execution. If it is for TensorFlow 2, run it with --api 2."
        ),
        r"^AttributeError: module 'tensorflow' has no attribute '(optimizers|experimental)'": (
            "That name is TensorFlow 2's. Run the program with --api 2."
        ),
    },
    2: {
        r"module 'tensorflow' has no attribute '(Session|ConfigProto|placeholder|contrib|app|flags"
        r"|logging|get_variable|variable_scope|set_random_seed|reset_default_graph|layers|gfile)'"
        r"|No module named 'tensorflow\.contrib'": (
            "That name is TensorFlow 1's. Run the program with --api 1."
        ),
    },
}


def hint(error: BaseException, options: Options) -> str | None:
    """Returns advice on `error`, or on an error that it was raised from, if there is any."""
    seen: list[BaseException] = []
    current: BaseException | None = error
    while current is not None and not any(current is earlier for earlier in seen):
        if found := _hint_for(current, options):
            return found
        seen.append(current)
        current = current.__cause__
    return None


def _hint_for(error: BaseException, options: Options) -> str | None:
    if isinstance(error, ModuleNotFoundError) and error.name in gone.IMPORTS:
        return gone.IMPORTS[error.name]
    try:
        text = f"{type(error).__name__}: {str(error)[:2000]}"
    except Exception:  # The program's own `__str__`, which the traceback has reported.
        return None
    for pattern, advice in {**_HINTS, **_BY_API[options.api]}.items():
        if re.search(pattern, text):
            return advice
    return None
