"""Records `paddle_metrics.json`. Run it with a Python that has Paddle 3.3.1."""

import json
import pathlib

import numpy as np
import paddle

rng = np.random.default_rng(0)
scores = [rng.uniform(size=n).round(3).tolist() for n in (9, 5)] + [[0.5, 0.0, 1.0, 0.5, 0.499]]
labels = [rng.integers(2, size=len(batch)).tolist() for batch in scores[:2]] + [[1, 0, 1, 0, 1]]
METRICS = [
    ("Precision", {}),
    ("Recall", {"name": "found"}),
    ("Auc", {}),
    ("Auc", {"num_thresholds": 4}),
]

recorded = []
for kind, options in METRICS:
    metric = getattr(paddle.metric, kind)(**options)
    entry = {"kind": kind, "options": options, "name": metric.name(), "returned": []}
    entry["values"] = [metric.accumulate()]
    for batch, truth in zip(scores, labels):
        column = np.array(batch, "float32")[:, None]
        preds = np.hstack([1 - column, column]) if kind == "Auc" else column
        entry["returned"].append(metric.update(preds, np.array(truth)[:, None]))
        entry["values"].append(float(metric.accumulate()))
    recorded.append(entry)

layers = [paddle.nn.Linear(2, 3), paddle.nn.BatchNorm1D(3), paddle.nn.Linear(3, 1)]
summary = paddle.Model(paddle.nn.Sequential(*layers)).summary((4, 2))
summary = {key: int(count) for key, count in summary.items()}
whole = {"scores": scores, "labels": labels, "metrics": recorded, "summary": summary}
pathlib.Path(__file__).with_name("paddle_metrics.json").write_text(json.dumps(whole) + "\n")
