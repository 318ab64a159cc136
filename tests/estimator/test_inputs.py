"""`numpy_input_fn` and `pandas_input_fn`."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from compat import train
from compat.estimator.v1 import inputs


def drain(input_fn, limit=1000):
    with tf.Graph().as_default():
        tensors, seen = input_fn(), []
        with train.MonitoredSession() as session:
            while len(seen) < limit and not session.should_stop():
                seen.append(session.run(tensors))
    return seen


def test_each_shuffled_epoch_holds_every_row_once_in_a_new_order():
    batches = drain(inputs.numpy_input_fn(np.arange(3001), None, 700, 3, shuffle=True))

    epochs = np.concatenate(batches).reshape(3, -1)
    assert [len(batch) for batch in batches] == [700] * 12 + [603]
    assert (np.sort(epochs) == np.arange(3001)).all()
    assert len({tuple(epoch) for epoch in epochs}) == 3


def test_endless_input_has_full_batches_of_known_size():
    input_fn = inputs.numpy_input_fn(np.arange(3), batch_size=4, num_epochs=None, shuffle=False)

    assert np.array(drain(input_fn, limit=2)).tolist() == [[0, 1, 2, 0], [1, 2, 0, 1]]
    with tf.Graph().as_default():
        assert input_fn().shape == [4]


def test_arrays_stay_out_of_the_graph():
    with tf.Graph().as_default() as graph:
        inputs.numpy_input_fn(np.random.rand(100_000, 4), shuffle=False)()

    assert graph.as_graph_def().ByteSize() < 20_000


def test_pandas_extension_types_and_any_index():
    frame = pd.DataFrame(
        {
            "text": pd.array(["é", "b"], dtype="string"),
            "kind": pd.Categorical(["x", "y"]),
            "count": pd.array([1, 2], dtype="Int64"),
            "flag": [True, False],
        },
        index=["first", "second"],
    )
    input_fn = inputs.pandas_input_fn(frame, frame["count"] * 2, shuffle=False)
    frame["flag"] = False

    ((features, labels),) = drain(input_fn)

    assert labels.tolist() == [2, 4]
    assert {key: value.tolist() for key, value in features.items()} == {
        "text": ["é".encode(), b"b"],
        "kind": [b"x", b"y"],
        "count": [1, 2],
        "flag": [True, False],
    }


def test_missing_string_names_its_column():
    input_fn = inputs.pandas_input_fn(pd.DataFrame({"town": ["ely", None]}), shuffle=False)

    with pytest.raises(TypeError, match=r"'town'.*Fill missing strings"):
        drain(input_fn)
