"""`tf.contrib.opt`, with its import paths."""

from compat._legacy.tables.contrib.sequence import namespace, written
from compat._legacy.tables.schema import refused

_SYNCHRONOUS = "Train the workers in step, with tf.train.SyncReplicasOptimizer or tf.distribute."
_FULL_MATRIX = "Use tf.train.AdagradOptimizer, which keeps the diagonal of the same statistics."

_FILES = {
    "adam_gs_optimizer": written("opt.adam", "AdamGSOptimizer"),
    "adamax": written("opt.adam", "AdaMaxOptimizer"),
    "addsign": written("opt.rules", "AddSignOptimizer"),
    "agn_optimizer": refused(_SYNCHRONOUS, "AGNCustomGetter AGNOptimizer"),
    "drop_stale_gradient_optimizer": refused(_SYNCHRONOUS, "DropStaleGradientOptimizer"),
    "elastic_average_optimizer": refused(
        _SYNCHRONOUS, "ElasticAverageCustomGetter ElasticAverageOptimizer"
    ),
    "external_optimizer": written(
        "opt.external", "ExternalOptimizerInterface ScipyOptimizerInterface"
    ),
    "ggt": refused(_FULL_MATRIX, "GGTOptimizer"),
    "lars_optimizer": written("opt.rules", "LARSOptimizer"),
    "lazy_adam_gs_optimizer": written("opt.adam", "LazyAdamGSOptimizer"),
    "lazy_adam_optimizer": written("opt.adam", "LazyAdamOptimizer"),
    "model_average_optimizer": refused(
        _SYNCHRONOUS, "ModelAverageCustomGetter ModelAverageOptimizer"
    ),
    "moving_average_optimizer": written("opt.wrappers", "MovingAverageOptimizer"),
    "multitask_optimizer_wrapper": written(
        "opt.wrappers", "MultitaskOptimizerWrapper clip_gradients_by_global_norm"
    ),
    "nadam_optimizer": written("opt.adam", "NadamOptimizer"),
    "powersign": written("opt.rules", "PowerSignOptimizer"),
    "reg_adagrad_optimizer": written("opt.rules", "RegAdagradOptimizer"),
    "shampoo": refused(_FULL_MATRIX, "ShampooOptimizer"),
    "variable_clipping_optimizer": written("opt.wrappers", "VariableClippingOptimizer"),
    "weight_decay_optimizers": written(
        "opt.weight_decay",
        "AdamWOptimizer DecoupledWeightDecayExtension MomentumWOptimizer "
        "extend_with_decoupled_weight_decay",
    ),
}

MODULES = namespace(
    "opt",
    {f"training.{file}": rows for file, rows in _FILES.items()},
    "Use an optimizer of tf.train.",
    hidden={
        "training.sign_decay": written(
            "opt.rules", "get_cosine_decay_fn get_linear_decay_fn get_restart_decay_fn"
        )
    },
)
