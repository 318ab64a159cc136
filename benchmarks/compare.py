"""Times legacy programs here, on the original TensorFlows and on this install's own, in turn.

    python benchmarks/compare.py --tf115 PYTHON --tf215 PYTHON [--suite models]

Prints a Markdown table. The speed-up is the faster original's time over ours: the median of the
rounds' ratios, since a machine's speed drifts. "Stock" is `tf.compat.v1` with tf-keras on this
install, which has no Estimator.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
SUITES = {
    "models": "resnet encoder lstm_language_model click_model q_learning greedy_decoding",
    "workloads": "session_run monitored_mlp estimator_mlp estimator_wide estimator_transformer "
    "estimator_cnn train_evaluate_cycles repeated_predict",
    "idioms": "training_flag word_language_model bag_of_words sentence_cnn whole_batch "
    "wide_layers linear_regression",
}
SUITE_OF = {name: suite for suite, names in SUITES.items() for name in names.split()}
WITHOUT_ESTIMATOR = {
    *SUITES["models"].split(),
    *SUITES["idioms"].split(),
    "session_run",
    "monitored_mlp",
}
WITHOUT_ESTIMATOR -= {"click_model", "linear_regression"}
OURS = [sys.executable, "-m", "compat", "run"]


def program(name: str) -> list[str]:
    return [str(HERE / f"{SUITE_OF[name]}.py"), name]


def measure(command: list[str], gpu: bool = False, **settings: str) -> dict[str, float]:
    environment = dict(os.environ, TF_CPP_MIN_LOG_LEVEL="3", **settings)
    if not gpu:
        environment["CUDA_VISIBLE_DEVICES"] = "-1"
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=log)
        private = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            private = max(private, private_memory(process.pid))
            time.sleep(0.05)
        _, status, _ = ended
        output.seek(0)
        log.seek(0)
        if status:
            sys.exit(f"{' '.join(command)} failed:\n{log.read()[-2000:]}")
        result = json.loads(output.read().splitlines()[-1])
        return {**result, "private": private or math.nan}


def private_memory(pid: int) -> int:
    """Resident memory without the pages of libraries, which processes share. Linux only."""
    try:
        found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return 0
    return int(found[1]) if found else 0


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--tf115", required=True, help="a Python with TensorFlow 1.15")
    parser.add_argument("--tf215", required=True, help="a Python with TensorFlow 2.15")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--suite", choices=SUITES, default="workloads")
    parser.add_argument("--only", nargs="+", choices=SUITE_OF)
    parser.add_argument("--gpu", action="store_true", help="let every side use the GPUs")
    options = parser.parse_args()

    print("| Program | 1.15 s | 2.15 s | Stock s | tf-compat s | Speed-up | Memory / 2.15 |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    speedups = []
    for name in options.only or SUITES[options.suite].split():
        rounds = [run_each(name, options) for _ in range(options.rounds)]
        times = [[side["seconds"] for side in sides] for sides in rounds]
        speedups.append(statistics.median(min(old, last) / ours for old, last, _, ours in times))
        memory = statistics.median(ours["private"] / last["private"] for _, last, _, ours in rounds)
        cells = [f"{statistics.median(column):.1f}".replace("nan", "-") for column in zip(*times)]
        print(f"| `{name}` | {' | '.join(cells)} | {speedups[-1]:.2f} | {memory:.2f} |", flush=True)
    print(f"\nGeometric mean of the speed-ups: {statistics.geometric_mean(speedups):.2f}")


def run_each(name: str, options: argparse.Namespace) -> list[dict[str, float]]:
    old, last = (measure([p, *program(name)], options.gpu) for p in (options.tf115, options.tf215))
    stock = {"seconds": math.nan}
    if name in WITHOUT_ESTIMATOR:
        stock = measure([sys.executable, *program(name)], options.gpu, TF_USE_LEGACY_KERAS="1")
    ours = measure([*OURS, *program(name)], options.gpu)
    if not math.isclose(old["result"], ours["result"], rel_tol=5e-3):
        sys.exit(f"{name}: the result differs from TensorFlow 1.15's")
    return [old, last, stock, ours]


if __name__ == "__main__":
    main()
