"""The recorded programs that print something else on simulated GPUs, and why."""

import os

_FUSED_NORM = "a GPU fuses batch norm and relu into an op that only cuDNN computes"
_WITH_ANY = {
    "clients/tf_slim_training": _FUSED_NORM,
    "contrib/eager": "it prints the number of GPUs",
    "sequence/optimizers": "an average on a GPU trails a reference variable on the host by a step",
    "sessions/config_and_placement": "it shows what happens when there is no GPU",
    "sessions/session_reports": "it counts the partitions of a graph, which has one per device",
    "repairs/activations_after_batch_norm": _FUSED_NORM,
    "repairs/nan_through_fused_layers": _FUSED_NORM,
}
_WITH_SEVERAL = {
    "estimator/strategies_api2": "a strategy that names no device has a replica on each GPU",
}


def reason(case):
    """Why this case differs in this process's children, or None."""
    gpus = int(os.environ.get("SIMULATED_GPUS", 0))
    return {**(_WITH_ANY if gpus else {}), **(_WITH_SEVERAL if gpus > 1 else {})}.get(case)
