"""The `check`, `rewrite`, `verify` and `port` commands. Each loads its code when it is run."""

import argparse
import functools
import io
import math
import sys
from collections.abc import Callable
from typing import Any

from compat.migrate.findings import UsageError

VERIFY_OPTIONS_WITH_VALUE = (
    "--api",
    "--atol",
    "--copy",
    "--reference",
    "--report",
    "--rtol",
    "--timeout",
)

_Handler = Callable[[argparse.Namespace], int]


def add_to(commands: argparse._SubParsersAction, program: list[str]) -> None:
    """Adds the four commands. `program` holds the words that are meant for `verify`'s script."""
    parser = _add(
        commands,
        "check",
        _check,
        help="list the names in old code that will not work",
        description="Reads files, folders and notebooks without running them. Exit status: 0 "
        "everything runs, 1 findings, 2 misuse.",
    )
    parser.add_argument("paths", nargs="+", metavar="PATH")
    parser.add_argument("--format", choices=("text", "json"), default="text")

    parser = _add(
        commands,
        "rewrite",
        _rewrite,
        help="change old imports, so that plain python runs the program",
        description="Shows a diff, and changes files only with --write. Exit status: 0 done, 1 "
        "something is left to do by hand, 2 misuse.",
    )
    parser.add_argument("paths", nargs="+", metavar="PATH")
    parser.add_argument("--write", action="store_true", help="change the files")
    parser.add_argument(
        "--install",
        action="store_true",
        help="always call compat.install, which installed libraries that are old need too",
    )

    parser = _add(
        commands,
        "verify",
        functools.partial(_verify, program),
        usage="%(prog)s --reference OLD_PYTHON [OPTIONS] (SCRIPT | -m MODULE) [ARGS ...]",
        help="run a program on an old TensorFlow and here, and compare",
        description="Runs the program on both sides from the same initial weights, each in a "
        "scratch copy of the working directory. Everything after the program is passed to it. "
        "Exit status: 0 same, 1 different, 2 could not compare.",
    )
    option = parser.add_argument
    option("--reference", required=True, metavar="OLD_PYTHON", help="the old TensorFlow's Python")
    option("--report", metavar="OUT.html", help="write a page with both loss curves")
    option("--rtol", type=_amount, default=1e-4, help="relative tolerance (default: %(default)s)")
    option("--atol", type=_amount, default=1e-6, help="absolute tolerance (default: %(default)s)")
    option("--copy", action="append", metavar="PATH", help="copy only this; may be repeated")
    option("--timeout", type=_amount, metavar="SECONDS", help="give up on a run after this long")

    parser = _add(
        commands,
        "port",
        _port,
        takes_api=False,
        help="write a trained TensorFlow 1 model as Keras 3 code",
        description="Writes model.py, its weights and a regression test, once they have given "
        "the old graph's outputs. Exit status: 0 ported, 1 it cannot be ported or it differs, 2 "
        "misuse.",
    )
    option = parser.add_argument
    option(
        "source", metavar="SOURCE", help="a checkpoint, model directory, SavedModel or frozen .pb"
    )
    option("--out", required=True, metavar="DIR", help="where the files go")
    option("--inputs", type=_names, metavar="NAME,...", help="default: those of the signature")
    option("--outputs", type=_names, metavar="NAME,...", help="default: those of the signature")
    option("--sample", metavar="FILE.npz", help="inputs to compare on (default: made up)")
    option("--force", action="store_true", help="replace the files of an earlier port")


def _add(
    commands: argparse._SubParsersAction,
    name: str,
    handler: _Handler,
    takes_api: bool = True,
    **texts: Any,
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, allow_abbrev=False, **texts)
    if takes_api:
        parser.add_argument(
            "--api", type=int, choices=(1, 2), help="as for `run` (default: the one that fits)"
        )

    def handle(arguments: argparse.Namespace) -> int:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # Any path, on any terminal.
        try:
            return handler(arguments)
        except UsageError as error:
            print(f"{parser.prog}: {error}", file=sys.stderr)
            return 2

    parser.set_defaults(handler=handle)
    return parser


def _amount(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"needs a number of 0 or more, but got {text!r}")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _check(arguments: argparse.Namespace) -> int:
    from compat.migrate.checking import check

    report = check(arguments.paths, api=arguments.api)
    print(report.as_json() if arguments.format == "json" else report.as_text())
    return 1 if report.findings else 0


def _rewrite(arguments: argparse.Namespace) -> int:
    from compat.migrate.rewriting import rewrite

    outcome = rewrite(
        arguments.paths, api=arguments.api, write=arguments.write, install=arguments.install
    )
    print("".join(outcome.diffs.values()), end="", flush=True)
    print(outcome.summary(), file=sys.stderr)
    return 1 if outcome.findings else 0


def _verify(program: list[str], arguments: argparse.Namespace) -> int:
    from compat.migrate import verifying

    result = verifying.verify(
        program,
        arguments.reference,
        api=arguments.api,
        tolerance=verifying.Tolerance(arguments.rtol, arguments.atol),
        copy=arguments.copy,
        timeout=arguments.timeout,
        report=arguments.report,
    )
    print(result.as_text())
    return result.status


def _port(arguments: argparse.Namespace) -> int:
    from compat.migrate.porting import PortError, port

    options = {word: getattr(arguments, word) for word in ("inputs", "outputs", "sample", "force")}
    try:
        print(port(arguments.source, arguments.out, **options))
    except PortError as error:
        print(f"{error}\nNothing was written.", file=sys.stderr)
        return 1
    except OSError as error:
        raise UsageError(f"The files cannot be written: {error}") from None
    return 0
