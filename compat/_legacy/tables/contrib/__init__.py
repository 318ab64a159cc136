"""`tf.contrib` itself. Each namespace under it has a table of its own, `contrib_NAME.py`."""

from compat._legacy.tables.schema import Legacy, Module, Row, refused

ADVICE = "Look for its successor in tf.compat.v1, tf.keras or tf_slim."


def namespace(path: str, names: dict[str, Row], *files: str) -> dict[str, Module]:
    """Declares `tf.contrib.PATH`, and the old files under it, which offer the same names."""
    home = f"tensorflow.contrib.{path}"
    inner = Module((Legacy(home),))
    return {home: Module(names=names, advice=ADVICE), **{f"{home}.{f}": inner for f in files}}


MODULES = {
    "tensorflow.contrib": Module(
        names={
            **refused("Use the ydf package for random forests.", "tensor_forest"),
            **refused("Use the ydf package for boosted trees.", "boosted_trees"),
            **refused("Use scikit-learn's KMeans or GaussianMixture.", "factorization"),
            **refused("Use the tensorflow-probability package.", "bayesflow timeseries"),
            **refused("Use scipy.integrate, or tfp.math.ode.", "integrate"),
            **refused("Use the tensorflow-model-optimization package.", "model_pruning quantize"),
            **refused("Use tf.quantization.", "quantization"),
            **refused("Use tf.summary.scalar, histogram, image and merge_all.", "deprecated"),
            **refused("Use tf.audio.decode_wav, or decode the files beforehand.", "ffmpeg"),
            **refused("Use tf.import_graph_def with input_map.", "copy_graph"),
            **refused("Use tf.profiler.", "tfprof"),
            **refused("Use the optimizers in tf.train.", "optimizer_v2"),
            **refused("Use tf.train.FtrlOptimizer.", "linear_optimizer"),
            **refused("Use tf.saved_model, or model.save for a Keras model.", "saved_model"),
            **refused("Use tf.io.decode_proto and tf.io.encode_proto.", "proto"),
        },
        advice=ADVICE,
    ),
}
