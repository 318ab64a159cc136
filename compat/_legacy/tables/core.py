"""`tensorflow` itself, and what the parts of it that still exist have lost.

Sessions and hooks need no rows: ours take the place of TensorFlow's in its own modules.
"""

from compat._legacy.tables.schema import Adapted, Legacy, Missing, Module, Patch, Row, Value

VERSION = "1.15.5"

_V1 = "tensorflow.compat.v1"
_V2 = "tensorflow.compat.v2"
_REAL = "tensorflow:compat.v1"
_SHIMS = "compat._legacy.shims.core"
_PACKAGES: dict[str, Row] = {
    name: f"tensorflow.{name}" for name in ("_api", "compiler", "core", "python", "tools", "tsl")
}
_NO_STATS = Missing("Profile the input pipeline with tf.compat.v2.profiler.experimental.")
_NO_TPU = Missing("TPU embeddings are not supported. Use tf.nn.embedding_lookup.")
_PATCHED = "compat.runtime.internals.patches.legacy"
_INPUT_HOOK = "compat.estimator.hooks.input_state:CheckpointInputPipelineHook"
_TENSOR = "compat.runtime.internals.patches.graph_mode:Tensor"
_MATMUL = Adapted(f"{_REAL}.matmul", name_position=9)
_TOP_K = Adapted(f"{_REAL}.nn.top_k", name_position=4)
_SCATTER_ND = Adapted(f"{_REAL}.scatter_nd", name_position=4)


def _extended(path: str, names: dict[str, Row]) -> dict[str, Module]:
    return {f"{_V1}.{path}": Module(sources=(f"{_REAL}.{path}",), names=names)}


API_2_ROOT = Module(
    sources=(Legacy(_V2),),
    names={
        **_PACKAGES,
        "contrib": Missing("TensorFlow 2 never had it. Run a TensorFlow 1 program with --api 1."),
    },
)

MODULES = {
    "tensorflow": Module(
        sources=(Legacy(_V1),),
        names={
            **_PACKAGES,
            "python": Legacy("tensorflow.python"),
            "__version__": Value(VERSION),
            "VERSION": Value(VERSION),
            "pywrap_tensorflow": "tensorflow.python.pywrap_tensorflow",
        },
    ),
    "tensorflow.version": Module((f"{_REAL}.version",), {"VERSION": Value(VERSION)}),
    "tensorflow.compat": Module(sources=(f"{_REAL}.compat",)),
    _V1: Module(
        sources=(_REAL,),
        names={
            "Tensor": _TENSOR,
            "compat": Legacy("tensorflow.compat"),
            "enable_eager_execution": f"{_PATCHED}:enable_eager_execution",
            "matmul": _MATMUL,
            "numpy_function": Adapted(f"{_REAL}.numpy_function", name_position=4),
            "scatter_nd": _SCATTER_ND,
            **{
                name: Adapted(f"{_REAL}.{name}", name_position=4)
                for verb in ("add", "sub", "update")
                for name in (f"tensor_scatter_{verb}", f"tensor_scatter_nd_{verb}")
            },
        },
    ),
    _V2: Module(
        sources=("tensorflow",),
        names={
            "Tensor": _TENSOR,
            "compat": Legacy("tensorflow.compat"),
            **{
                name: Legacy(f"{_V2}.keras.{name}")
                for name in ("initializers", "losses", "metrics", "optimizers")
            },
        },
    ),
    **_extended("config", {"experimental_list_devices": f"{_SHIMS}:list_devices"}),
    **_extended(
        "config.experimental",
        {
            "set_virtual_device_configuration": Adapted(
                "tensorflow:config.set_logical_device_configuration",
                {"virtual_devices": "logical_devices"},
            )
        },
    ),
    **_extended(
        "data",
        {"make_initializable_iterator": "compat._legacy.shims.seeds:make_initializable_iterator"},
    ),
    **_extended(
        "data.experimental",
        {
            "CheckpointInputPipelineHook": _INPUT_HOOK,
            "MapVectorizationOptions": Missing("Call Dataset.batch before Dataset.map."),
            "StatsAggregator": _NO_STATS,
            "StatsOptions": _NO_STATS,
            "bytes_produced_stats": _NO_STATS,
            "latency_stats": _NO_STATS,
        },
    ),
    **_extended(
        "image",
        {"adjust_jpeg_quality": Adapted(f"{_REAL}.image.adjust_jpeg_quality", name_position=3)},
    ),
    **_extended("linalg", {"matmul": _MATMUL}),
    **_extended("lite", {}),
    **_extended(
        "lite.experimental",
        {
            "get_potentially_supported_ops": Missing("Convert the model: the error lists its ops."),
            "nn": Missing("Use tf.keras.layers.LSTM, which the converter fuses."),
        },
    ),
    **_extended("manip", {"scatter_nd": _SCATTER_ND}),
    **_extended("math", {"top_k": _TOP_K}),
    **_extended("nn", {"top_k": _TOP_K}),
    **_extended("random", {}),
    **_extended(
        "random.experimental",
        {"create_rng_state": Adapted("tensorflow:random.create_rng_state", {"algorithm": "alg"})},
    ),
    **_extended("tpu", {}),
    **_extended(
        "tpu.experimental",
        {f"{name}Parameters": _NO_TPU for name in ("Adagrad", "Adam", "StochasticGradientDescent")},
    ),
}

PATCHES = [
    Patch(
        "tensorflow.python.ops.nn_impl",
        wrap={"moments": "compat._legacy.shims.moments:uncorrected"},
    ),
    Patch("tensorflow:data.experimental", {"CheckpointInputPipelineHook": _INPUT_HOOK}),
    Patch("tensorflow:compat.v1.train.LooperThread", {"isAlive": "threading:Thread.is_alive"}),
    Patch("tensorflow:experimental.Optional", {"value_structure": f"{_SHIMS}:value_structure"}),
    Patch("tensorflow:data.experimental.DistributeOptions", {"auto_shard": f"{_SHIMS}:auto_shard"}),
    Patch(
        "tensorflow:data.experimental.OptimizationOptions",
        {
            name: f"{_SHIMS}:SPEED_OPTIONS.{name}"
            for name in (
                "autotune",
                "autotune_algorithm",
                "autotune_buffers",
                "autotune_cpu_budget",
                "filter_with_random_uniform_fusion",
                "hoist_random_uniform",
            )
        },
    ),
    Patch(
        "tensorflow.python.distribute.distribute_lib:StrategyBase",
        {"experimental_run_v2": f"{_SHIMS}:experimental_run_v2"},
    ),
]
