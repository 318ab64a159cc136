"""`tf.contrib.eager`, `summary` and `checkpoint`."""

from compat._legacy.tables.contrib import namespace
from compat._legacy.tables.schema import Legacy, Missing, Module, refused, rows, same_as

_V1 = "tensorflow:compat.v1"
_P = "tensorflow.python"
_OURS = "compat._legacy.contrib.eager"
_SUMMARY = f"{_P}.ops.summary_ops_v2"

MODULES = {
    **namespace(
        "eager",
        {
            **same_as(
                "tensorflow.compat.v1",
                """GradientTape TensorSpec custom_gradient enable_eager_execution executing_eagerly
                function""",
            ),
            **rows(_OURS, "Iterator Saver defun get_optimizer_variables run"),
            **rows(
                f"{_P}.eager.backprop",
                "gradients_function",
            ),
            **rows(
                f"{_P}.eager.context",
                """ASYNC DEVICE_PLACEMENT_EXPLICIT DEVICE_PLACEMENT_SILENT DEVICE_PLACEMENT_WARN
                SYNC async_clear_error async_wait execution_mode num_gpus set_execution_mode
                set_server_def""",
            ),
            **rows(f"{_P}.ops.variable_scope", "EagerVariableStore"),
            "Checkpoint": f"{_V1}.train.Checkpoint",
            "Checkpointable": f"{_P}.trackable.autotrackable:AutoTrackable",
            "Variable": f"{_P}.ops.resource_variable_ops:ResourceVariable",
            "connect_to_remote_host": "tensorflow:config.experimental_connect_to_host",
            "implicit_gradients": f"{_P}.eager.backprop:implicit_grad",
            "implicit_value_and_gradients": f"{_P}.eager.backprop:implicit_val_and_grad",
            "in_eager_mode": f"{_V1}.executing_eagerly",
            "list_devices": "compat._legacy.shims.core:list_devices",
            "make_template": f"{_P}.ops.template:make_template_internal",
            "py_func": f"{_V1}.py_function",
            "run_all_tests_in_graph_and_eager_modes": (
                f"{_P}.framework.test_util:run_all_in_graph_and_eager_modes"
            ),
            "run_test_in_graph_and_eager_modes": (
                f"{_P}.framework.test_util:run_in_graph_and_eager_modes"
            ),
            "value_and_gradients_function": f"{_P}.eager.backprop:val_and_grad_function",
            **refused("Use tf.keras.Model or tf.keras.Sequential.", "Network Sequential"),
            **refused(
                "Use tf.train.Checkpoint.",
                "restore_network_checkpoint restore_variables_on_create save_network_checkpoint",
            ),
            **refused(
                "Use tf.debugging.enable_check_numerics.",
                """ExecutionCallback add_execution_callback clear_execution_callbacks errstate
                inf_callback inf_nan_callback nan_callback seterr""",
            ),
            "enable_remote_eager_execution": Missing("Use connect_to_remote_host."),
        },
        "python.tfe",
    ),
    "tensorflow.contrib.eager.metrics": Module(
        names=rows(_OURS, "Accuracy Mean"), advice="Use tf.keras.metrics."
    ),
    **namespace(
        "summary",
        {
            **rows(
                _SUMMARY,
                """SummaryWriter always_record_summaries audio create_file_writer eval_dir generic
                histogram image import_event initialize never_record_summaries
                record_summaries_every_n_global_steps scalar should_record_summaries
                summary_writer_initializer_op""",
            ),
            "all_summary_ops": f"{_SUMMARY}:all_v2_summary_ops",
            "create_summary_file_writer": Legacy("tensorflow.contrib.summary.create_file_writer"),
            "flush": f"{_SUMMARY}:legacy_raw_flush",
            "graph": f"{_SUMMARY}:graph_v1",
            "create_db_writer": Missing("Use create_file_writer."),
        },
        "summary",
    ),
    **namespace(
        "checkpoint",
        {
            **rows(f"{_V1}.train", "CheckpointManager"),
            **rows(
                f"{_P}.checkpoint.checkpoint", "capture_dependencies list_objects object_metadata"
            ),
            **rows(f"{_P}.trackable.data_structures", "List Mapping NoDependency"),
            "Checkpointable": f"{_P}.trackable.autotrackable:AutoTrackable",
            "CheckpointableBase": f"{_P}.trackable.base:Trackable",
            "PythonStateWrapper": f"{_V1}.train.experimental.PythonState",
        },
    ),
}
