"""`tf.contrib.tpu`, `cluster_resolver` and `distribute`."""

from compat._legacy.tables.contrib import namespace
from compat._legacy.tables.schema import Legacy, Missing, Module, Patch, refused, rows, same_as

_V1 = "tensorflow:compat.v1"
_TPU = "tensorflow.python.tpu"
_OURS = "compat._legacy.contrib.distribute"
_RESOLVER = "compat._legacy.shims.tpu_resolver"
NO_TPU = "TPUs are not supported. Use TPUEstimator with use_tpu=False, on a CPU or GPU."
_KEPT_FILES = """bfloat16 device_assignment tensor_tracer topology tpu tpu_feed tpu_function
    tpu_optimizer tpu_sharding training_loop"""

MODULES = {
    **namespace(
        "tpu",
        {
            **same_as(
                "tensorflow.compat.v1.estimator.tpu",
                "InputPipelineConfig RunConfig TPUConfig TPUEstimator TPUEstimatorSpec",
            ),
            **rows(
                f"{_V1}.tpu",
                """CrossShardOptimizer batch_parallel bfloat16_scope core cross_replica_sum
                initialize_system outside_compilation replicate rewrite shard shutdown_system""",
            ),
            **rows(f"{_TPU}.device_assignment", "DeviceAssignment device_assignment"),
            **rows(
                f"{_TPU}.ops.tpu_ops",
                """infeed_dequeue infeed_dequeue_tuple infeed_enqueue infeed_enqueue_tuple
                outfeed_dequeue outfeed_dequeue_tuple outfeed_enqueue outfeed_enqueue_tuple""",
            ),
            **rows(f"{_TPU}.topology", "Topology"),
            **rows(f"{_TPU}.tpu_feed", "InfeedQueue"),
            **rows(f"{_TPU}.training_loop", "repeat while_loop"),
            **refused(NO_TPU, "TPUDistributionStrategy keras_to_tpu_model profiler"),
            "AsyncCheckpointSaverHook": Missing("Use tf.train.CheckpointSaverHook."),
            "export_estimator_savedmodel": Missing("Use Estimator.export_saved_model."),
        },
    ),
    "tensorflow.contrib.tpu.python.ops": Module(names={"tpu_ops": f"{_TPU}.ops.tpu_ops"}),
    "tensorflow.contrib.tpu.python.tpu": Module(
        names={
            **{name: f"{_TPU}.{name}" for name in _KEPT_FILES.split()},
            **{
                name: Legacy(f"tensorflow_estimator.python.estimator.tpu.{name}")
                for name in ("tpu_config", "tpu_estimator")
            },
        },
        advice=NO_TPU,
    ),
    **namespace(
        "cluster_resolver",
        {
            **rows(
                f"{_V1}.distribute.cluster_resolver",
                """ClusterResolver GCEClusterResolver KubernetesClusterResolver
                SimpleClusterResolver SlurmClusterResolver TFConfigClusterResolver""",
            ),
            **rows(_RESOLVER, "TPUClusterResolver"),
            "UnionClusterResolver": f"{_V1}.distribute.cluster_resolver.UnionResolver",
        },
        "python.training",
        "python.training.tpu_cluster_resolver",
    ),
    **namespace(
        "distribute",
        {
            **rows(_OURS, "CollectiveAllReduceStrategy MirroredStrategy ParameterServerStrategy"),
            **rows(_OURS, "AllReduceCrossDeviceOps"),
            **rows(
                f"{_V1}.distribute",
                """CrossDeviceOps OneDeviceStrategy ReplicaContext get_loss_reduction
                get_replica_context get_strategy has_strategy in_cross_replica_context""",
            ),
            **rows(
                "tensorflow.python.distribute.distribute_lib",
                "UpdateContext get_cross_replica_context require_replica_context",
            ),
            **rows("tensorflow.python.distribute.distribute_config", "DistributeConfig"),
            "DistributionStrategy": f"{_V1}.distribute.Strategy",
            "get_distribution_strategy": f"{_V1}.distribute.get_strategy",
            "has_distribution_strategy": f"{_V1}.distribute.has_strategy",
            **refused(NO_TPU, "TPUStrategy initialize_tpu_system"),
            **refused("Use Strategy.run.", "Monitor StandardInputStep StandardSingleLossStep Step"),
            "MultiWorkerAllReduce": Missing("Use CollectiveAllReduceStrategy."),
            "run_standard_tensorflow_server": Missing("Use tf.train.Server."),
        },
    ),
}

PATCHES = [
    Patch(
        "tensorflow.python.distribute.cluster_resolver.tpu.tpu_cluster_resolver",
        wrap={"TPUClusterResolver": f"{_RESOLVER}:in_place_of"},
    )
]
