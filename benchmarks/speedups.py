"""Times a program that each speed-up serves, with that one on and off, taking turns.

python benchmarks/speedups.py [--rounds N] [NAME ...]
"""

import argparse
import statistics

from compare import OURS, program
from turns import seconds_in_turns

# `prefetch` acts only on a GPU, and `native_step.py` measures `traces`.
SERVED = {
    "background_saves": "click_model",
    "batch_sizes": "estimator_wide",
    "branches": "training_flag",
    "bursts": "linear_regression",
    "inline": "q_learning",
    "large_constants": "encoder",
    "odd_convolutions": "sentence_cnn",
    "onednn": "lstm_language_model",
    "op_building": "repeated_predict",
    "pipelines": "estimator_mlp",
    "quick_setup": "repeated_predict",
    "references": "q_learning",
    "registry": "repeated_predict",
    "round_widths": "wide_layers",
    "shared_feeds": "whole_batch",
    "shared_weights": "word_language_model",
    "sleeping_hooks": "estimator_mlp",
    "sparse_adam": "bag_of_words",
    "sparse_updates": "click_model",
    "transposed_weights": "word_language_model",
    "unused_pandas": "q_learning",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SERVED), metavar="NAME")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.names) - set(SERVED):
        parser.error(f"{', '.join(sorted(unknown))}: choose from {', '.join(SERVED)}")

    print("| Speed-up | Program | Time without / with | Range |\n|---|---|--:|--:|")
    for served in dict.fromkeys(SERVED[name] for name in options.names):
        command = [*OURS, *program(served)]
        ratios = {name: [] for name in options.names if SERVED[name] == served}
        for _ in range(options.rounds):
            settings = [{"TF_COMPAT_DISABLE": name} for name in ("", *ratios)]
            with_all, *without = seconds_in_turns([(command, one) for one in settings])
            for found, seconds in zip(ratios.values(), without):
                found.append(seconds / with_all)
        for name, found in ratios.items():
            gain, spread = statistics.median(found), f"{min(found):.2f} to {max(found):.2f}"
            print(f"| `{name}` | `{served}` | {gain:.2f} | {spread} |", flush=True)


if __name__ == "__main__":
    main()
