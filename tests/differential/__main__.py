"""Compares generated programs with real TensorFlow 1.15, and prints each failure, shrunk."""

import argparse
import contextlib
import itertools
import shutil
import sys
from pathlib import Path

from tests import programs
from tests.differential import runners
from tests.differential.comparison import difference
from tests.differential.generator import generate
from tests.differential.shrinking import shrink

SETTINGS = ["1", "0", "unset"]


def finished(original, seeds):
    """Yields the programs that 1.15 can finish. The others promise nothing."""
    for program in map(generate, seeds):
        outcome = original(program.source())
        if "error" in outcome:
            reason = outcome["message"].partition("\n")[0][:200]
            print(f"Seed {program.seed} is left out: on 1.15, {outcome['error']}: {reason}")
        else:
            yield program


def compare(original, ours, chosen, shrinks):
    """Returns the number of programs that agree."""

    def failure(program):
        source = program.source()
        want = original(source)
        return None if "error" in want else difference(want, ours(source))

    agreed = 0
    for count, program in enumerate(chosen, 1):
        if found := failure(program):
            print(f"Seed {program.seed}, {ours.name}: {found}")
            if shrinks > 0:
                shrinks -= 1
                small = shrink(program, failure)
                print(f"Shrunk: {failure(small)}\n{small.body()}")
        else:
            agreed += 1
        if count % 100 == 0 or count == len(chosen):
            print(f"{ours.name}: {agreed} of {count} programs agree with 1.15.")
    return agreed


def arguments():
    parser = argparse.ArgumentParser("python -m tests.differential", description=__doc__)
    add = parser.add_argument
    add("python", help="a Python that has TensorFlow 1.15")
    add("--count", type=int, default=2000, help="how many programs")
    add("--first", type=int, default=0, help="the first seed")
    add("--seeds", type=int, nargs="+", help="these seeds alone")
    add("--matching", default="", help="of those programs, only the ones with this text")
    add("--onednn", nargs="*", choices=SETTINGS, default=SETTINGS, help="the settings to try")
    add("--shrink", type=int, default=3, help="failures to shrink for each setting")
    add("--answers", type=Path, default=programs.CACHE / "differential", help="where 1.15's stay")
    options = parser.parse_args()
    if shutil.which(options.python) is None:
        parser.error(f"{options.python!r} is not a program. Name the Python of a TF 1.15 install.")
    return options


def main():
    options = arguments()
    sys.stdout.reconfigure(line_buffering=True)
    # Few are left out, so twice the seeds run short only if the original is broken.
    seeds = options.seeds or range(options.first, options.first + 2 * options.count + 10)
    with contextlib.closing(runners.Original(options.python, options.answers)) as original:
        usable = itertools.islice(finished(original, seeds), options.count)
        chosen = [program for program in usable if options.matching in program.body()]
        original.close()
        if not chosen:
            sys.exit("There is no program to compare.")
        failed = False
        for setting in options.onednn:
            with contextlib.closing(runners.ours(setting)) as ours:
                failed |= compare(original, ours, chosen, options.shrink) < len(chosen)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
