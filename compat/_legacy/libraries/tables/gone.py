"""What is not put back, with the way out. `check` and the hint after a traceback both read this."""

INSTALL_EXTRA = "python -m compat doctor --legacy"
ONE_ELEMENT = (
    "NumPy 2.4 stopped taking an array of one element as a number. Take the number out with "
    ".item(), or go back with pip install 'numpy<2.4', as tf-compat's `legacy` extra does."
)
INTERP2D = "SciPy 1.14 removed interp2d. On a grid, use scipy.interpolate.RectBivariateSpline."

PYTHON_2_BUILTINS = {
    "basestring": "str",
    "execfile": "runpy.run_path",
    "long": "int",
    "raw_input": "input",
    "reduce": "functools.reduce",
    "reload": "importlib.reload",
    "unichr": "chr",
    "unicode": "str",
    "xrange": "range",
}
_PYTHON_2_MODULES = {
    "ConfigParser": "configparser",
    "HTMLParser": "html.parser",
    "Queue": "queue",
    "StringIO": "io",
    "Tkinter": "tkinter",
    "__builtin__": "builtins",
    "cPickle": "pickle",
    "cStringIO": "io",
    "commands": "subprocess",
    "httplib": "http.client",
    "urllib2": "urllib.request",
    "urlparse": "urllib.parse",
}
_REPUBLISHED = {
    **{name: f"standard-{name}" for name in ("aifc", "chunk", "imghdr", "sndhdr", "sunau")},
    "asynchat": "pyasynchat",
    "asyncore": "pyasyncore",
    "audioop": "audioop-lts",
}

IMPORTS = {
    **{old: f"Only Python 2 had {old}. Use {new}." for old, new in _PYTHON_2_MODULES.items()},
    **{
        name: f"Python has dropped {name}. It lives on as a package: pip install {package}"
        for name, package in _REPUBLISHED.items()
    },
}
