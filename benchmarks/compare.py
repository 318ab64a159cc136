"""Times the legacy workloads here, on the original TensorFlows and as bare loops, in turn.

    python benchmarks/compare.py --tf115 PYTHON --tf215 PYTHON [--chart docs/speed.svg]

Prints a Markdown table. The speed-up is the faster original's time over ours: the median of the
rounds' ratios, since a machine's speed drifts.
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
TARGETS = {
    "session_run": 2.0,
    "monitored_mlp": 1.6,
    "estimator_mlp": 2.4,
    "estimator_wide": 1.8,
    "estimator_transformer": 1.3,
    "estimator_cnn": 1.0,
    "train_evaluate_cycles": 2.0,
    "repeated_predict": 1.2,
}


def measure(command: list[str], gpu: bool) -> dict[str, float]:
    environment = dict(os.environ, TF_CPP_MIN_LOG_LEVEL="3")
    if not gpu:
        environment["CUDA_VISIBLE_DEVICES"] = "-1"
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=log)
        private = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            private = max(private, private_memory(process.pid))
            time.sleep(0.05)
        _, status, usage = ended
        output.seek(0)
        log.seek(0)
        if status:
            sys.exit(f"{' '.join(command)} failed:\n{log.read()[-2000:]}")
        result = json.loads(output.read().splitlines()[-1])
        return {**result, "resident": usage.ru_maxrss, "private": private or math.nan}


def private_memory(pid: int) -> int:
    """Resident memory without the pages of libraries, which processes share. Linux only."""
    try:
        found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return 0
    return int(found[1]) if found else 0


def chart(speedups: dict[str, float]) -> str:
    left, row = 180, 28
    scale, height = 440 / max(*speedups.values(), *TARGETS.values()), row * len(speedups) + 64
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="22" font-weight="bold">Speed-up over the faster original '
        "(black marks: targets; dashed line: no change)</text>",
    ]
    for index, (name, speedup) in enumerate(speedups.items()):
        y, mark = 40 + row * index, left + TARGETS[name] * scale
        end = max(mark, left + speedup * scale)
        parts += [
            f'<text x="{left - 8}" y="{y + 15}" text-anchor="end">{name}</text>',
            f'<rect x="{left}" y="{y}" width="{speedup * scale:.0f}" height="20" fill="#6aa5d9"/>',
            f'<path d="M{mark:.0f} {y - 2}v24" stroke="black" stroke-width="2"/>',
            f'<text x="{end + 8:.0f}" y="{y + 15}">{speedup:.2f}x</text>',
        ]
    line = f'<path d="M{left + scale:.0f} 34V{height - 22}" stroke="#444" stroke-dasharray="3"/>'
    return "\n".join([*parts, line, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--tf115", required=True, help="a Python with TensorFlow 1.15")
    parser.add_argument("--tf215", required=True, help="a Python with TensorFlow 2.15")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--gpu", action="store_true", help="let every side use the GPUs")
    parser.add_argument("--chart", type=Path, help="where to write an SVG chart")
    options = parser.parse_args()
    program = str(HERE / "workloads.py")
    sides = [
        [options.tf115, program],
        [options.tf215, program],
        [sys.executable, "-m", "compat", "run", program],
        [sys.executable, str(HERE / "bare.py")],
    ]

    print(
        "| Workload | 1.15 s | 2.15 s | tf-compat s | Speed-up | Target | "
        "Time / bare loop | Resident / 2.15 | Private / 2.15 |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    speedups = {}
    for name in options.only:
        rounds = [
            [measure([*side, name], options.gpu) for side in sides] for _ in range(options.rounds)
        ]
        if not all(math.isclose(r[0]["result"], r[2]["result"], rel_tol=5e-3) for r in rounds):
            sys.exit(f"{name}: the result differs from TensorFlow 1.15's")
        times = [[side["seconds"] for side in sides_run] for sides_run in rounds]
        speedups[name] = statistics.median(min(old, last) / ours for old, last, ours, _ in times)
        distance = statistics.median(ours / bare for _, _, ours, bare in times)
        cells = [f"{statistics.median(column):.1f}" for column in list(zip(*times))[:3]]
        cells += [f"{speedups[name]:.2f}", f"{TARGETS[name]}", f"{distance:.2f}"]
        for kind in ("resident", "private"):
            cells.append(f"{statistics.median(r[2][kind] / r[1][kind] for r in rounds):.2f}")
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    print(f"\nGeometric mean of the speed-ups: {statistics.geometric_mean(speedups.values()):.2f}")
    if options.chart:
        options.chart.write_text(chart(speedups))


if __name__ == "__main__":
    main()
