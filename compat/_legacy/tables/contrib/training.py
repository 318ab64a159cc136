"""`tf.contrib.training`."""

from compat._legacy.tables.contrib import namespace
from compat._legacy.tables.schema import refused, rows

_FILES = ("bucket_ops", "device_setter", "evaluation", "hparam", "training")

MODULES = namespace(
    "training",
    {
        **rows("compat._legacy.contrib.hparams", "HParams parse_values"),
        **rows("compat._legacy.contrib.inputs.buckets", "bucket bucket_by_sequence_length"),
        **rows(
            "compat._legacy.contrib.placement",
            "GreedyLoadBalancingStrategy RandomStrategy byte_size_load_fn",
        ),
        **rows(
            "tf_slim.training.training",
            """add_gradients_summaries clip_gradient_norms clip_gradient_norms_fn create_train_op
            multiply_gradients train""",
        ),
        **rows(
            "tf_slim.training.evaluation",
            """StopAfterNEvalsHook SummaryAtEndHook checkpoints_iterator evaluate_once
            evaluate_repeatedly get_or_create_eval_step wait_for_new_checkpoint""",
        ),
        **refused(
            "Use tf.data.experimental.rejection_resample or sample_from_datasets.",
            "rejection_sample resample_at_rate stratified_sample weighted_resample",
        ),
        **refused(
            "Cut the sequences with Dataset.window, and feed each final state back in.",
            "NextQueuedSequenceBatch SequenceQueueingStateSaver batch_sequences_with_states",
        ),
        **refused("Use tf.data.Dataset.from_generator.", "FeedingQueueRunner"),
    },
    *(f"python.training.{name}" for name in _FILES),
)
