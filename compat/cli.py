"""The command line: `python -m compat`, also installed as `tf-compat`."""

import argparse
import os
import sys
from collections.abc import Sequence

import compat
from compat._environment import packages
from compat.migrate import commands as migration

__all__ = ["main"]

_OPTIONS_WITH_VALUE = {"run": ("--api",), "verify": migration.VERIFY_OPTIONS_WITH_VALUE}


def main(argv: Sequence[str] | None = None) -> int:
    """Carries out one command and returns its exit status."""
    own, program = _split_off_program(list(sys.argv[1:] if argv is None else argv))
    parser = argparse.ArgumentParser(prog="tf-compat", description=compat.__doc__.splitlines()[0])
    parser.add_argument("--version", action="version", version=f"tf-compat {compat.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _add_run(commands, program)
    migration.add_to(commands, program)
    _add_doctor(commands)
    arguments = parser.parse_args(own)
    os.environ.pop("TF_COMPAT_RUN", None)  # What an outer `run` asked for ends here.
    if arguments.handler is not _doctor:
        try:
            packages.require()
        except ModuleNotFoundError as error:
            parser.exit(1, f"tf-compat: {error}\n")
    return arguments.handler(arguments)


def _split_off_program(words: list[str]) -> tuple[list[str], list[str]]:
    """Separates the program's words from ours, since argparse would drop or claim some."""
    if not words or words[0] not in _OPTIONS_WITH_VALUE:
        return words, []
    index = 1
    while index < len(words):
        word = words[index]
        if word == "--":
            return words[:index], words[index + 1 :]
        if not word.startswith("-") or word == "-" or word[:2] in ("-m", "-c"):
            break
        index += 2 if word in _OPTIONS_WITH_VALUE[words[0]] else 1
    return words[:index], words[index:]


def _add_doctor(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "doctor",
        help="check the installation",
        description="Prints the versions, the devices and any mismatch with its remedy, and "
        "trains a few steps on each device. The exit status is 1 if anything is wrong.",
    )
    parser.add_argument(
        "--install",
        action="store_true",
        help="first have pip install what is missing or mismatched; an installed TensorFlow is "
        "left as it is",
    )
    parser.add_argument(
        "--legacy",
        action="store_true",
        help="install as --install does, and also NumPy, SciPy, pandas and others in the last "
        "versions that suit old programs; newer ones are replaced",
    )
    parser.set_defaults(handler=_doctor)


def _doctor(arguments: argparse.Namespace) -> int:
    from compat._doctor import report

    return report.examine(install=arguments.install, legacy=arguments.legacy)


def _add_run(commands: argparse._SubParsersAction, program: list[str]) -> None:
    parser = commands.add_parser(
        "run",
        allow_abbrev=False,
        usage="%(prog)s [OPTIONS] (SCRIPT | -m MODULE | -c CODE | -) [ARGS ...]",
        help="run a program written for an old TensorFlow",
        description="Runs a program as `python` would, with `import tensorflow` giving the names "
        "and behaviour of an old TensorFlow. Everything after the program is passed to it.",
    )
    parser.add_argument(
        "--api",
        type=int,
        choices=(1, 2),
        default=1,
        help="1: TensorFlow 1.15 (the default); 2: TensorFlow 2.0 to 2.15, with tf.estimator",
    )
    parser.add_argument("--xla", action="store_true", help="compile the program's steps with XLA")
    parser.add_argument(
        "--mixed-precision",
        action="store_true",
        help="compute in 16-bit floats where that is safe and the device gains from it",
    )
    parser.add_argument(
        "--no-removed-names",
        action="store_false",
        dest="removed_names",
        help="leave NumPy, SciPy, the standard library and the rest as they are today",
    )
    parser.add_argument(
        "--no-quiet",
        action="store_false",
        dest="quiet",
        help="show TensorFlow's banner and its deprecation warnings",
    )
    parser.add_argument(
        "--no-inherit",
        action="store_false",
        dest="inherit",
        help="leave a Python that the program starts, other than by multiprocessing, plain",
    )

    def run(arguments: argparse.Namespace) -> int:
        if program in ([], ["-m"], ["-c"]):
            parser.error("name the program to run: a script, -m MODULE or -c CODE")
        from compat._legacy.options import Options
        from compat._legacy.running.runner import run_program

        options = Options(
            arguments.api,
            xla=arguments.xla,
            mixed_precision=arguments.mixed_precision,
            removed_names=arguments.removed_names,
            quiet=arguments.quiet,
            inherit=arguments.inherit,
        )
        return run_program(program, options)

    parser.set_defaults(handler=run)
