"""The standard library, and `pkg_resources`, which used to come with every Python."""

from compat._legacy.libraries.schema import SHIMS, Change, through, written
from compat._legacy.tables.schema import Module, rows

CHANGES = [
    Change("builtins", then=f"{SHIMS}.files:accept_universal_newlines"),
    Change("codecs", wrap=through("files:opening", "open")),
    Change("io", wrap=through("files:opening", "open")),
    Change(
        "random",
        wrap={
            **written("python", "sample seed shuffle"),
            **through("python:taking_whole_floats", "randint randrange"),
        },
    ),
    Change("math", wrap=through("python:taking_whole_floats", "factorial")),
    Change("json", wrap=through("python:ignoring_encoding", "load loads")),
    Change("platform", written("python", "linux_distribution")),
]

MODULES = {
    "cgi": Module(names=written("python", "escape")),
    "distutils": Module(),
    "distutils.dir_util": Module(names=written("files", "copy_tree mkpath remove_tree")),
    "distutils.file_util": Module(names=written("files", "copy_file")),
    "distutils.spawn": Module(names={"find_executable": f"{SHIMS}.files:find_executable"}),
    "distutils.util": Module(names=written("python", "strtobool")),
    "distutils.version": Module(names=written("versions", "LooseVersion StrictVersion")),
    "imp": Module((f"{SHIMS}.importing",), advice="Use importlib."),
    "pipes": Module(names=rows("shlex", "quote")),
    "pkg_resources": Module(
        (f"{SHIMS}.resources",), advice="Use importlib.metadata or importlib.resources."
    ),
}

SILENCED = [
    "the imp module is deprecated",
    "The distutils package is deprecated",
    "distutils Version classes are deprecated",
    "pkg_resources is deprecated",
    "'(cgi|pipes)' is deprecated",
]
