"""What each type of op may do. Nothing else in the library classifies ops by their names.

The table lists whole names. An op that it lacks, be it a custom op, a newer one or a call of a
function, is judged by its signature, and where that does not tell, it gets the safe answer: it may
block, keep its input, hold state and have effects.
"""

from __future__ import annotations

import functools

import tensorflow as tf

from compat.runtime.internals import op_defs


def _ops(names: str, prefix: str = "") -> frozenset[str]:
    return frozenset(prefix + name for name in names.split())


# Graph structure
PLACEHOLDERS = _ops("Placeholder PlaceholderV2")
FLOW_ENTRIES = _ops("Switch RefSwitch Enter RefEnter")
FLOW_EXITS = _ops("Merge RefMerge Exit RefExit")
# These hand on their first input's memory, on whichever device they are.
FORWARDING = _ops("Identity Enter Switch Reshape")
PYTHON_CALLS = _ops("PyFunc PyFuncStateless EagerPyFunc")
SESSION_HANDLES = _ops("GetSessionHandle GetSessionHandleV2 GetSessionTensor")
# Their state ends with the call that made it.
SCRATCH = _ops("""
    Stack StackV2 TemporaryVariable TensorArray TensorArrayV2 TensorArrayV3 TensorArrayGrad
    TensorArrayGradV2 TensorArrayGradV3 TensorArrayGradWithShape""")
COLLECTIVES = _ops(
    """AllToAllV2 AllToAllV3 AssignGroupV2 BcastRecv BcastRecvV2 BcastSend BcastSendV2 Gather
    GatherV2 InitializeCommunicator Permute Reduce ReduceScatterV2 ReduceV2 ReduceV3""",
    "Collective",
)
_FLOW = FLOW_ENTRIES | FLOW_EXITS | _ops("NextIteration RefNextIteration LoopCond")
_CHECKS = _ops("Assert CheckNumerics CheckNumericsV2")

# Variables
REFERENCE_VARIABLES = _ops("Variable VariableV2")
VARIABLES = REFERENCE_VARIABLES | {"VarHandleOp"}
RESOURCE_READS = _ops(
    "ReadVariableOp VarIsInitializedOp VariableShape ResourceGather ResourceGatherNd"
)
INCREMENTS = _ops("AssignAdd AssignAddVariableOp")
_SPARSE_RULES = """Adadelta Adagrad AdagradDA AdagradV2 CenteredRMSProp Ftrl FtrlV2 Momentum
    ProximalAdagrad ProximalGradientDescent RMSProp"""
_DENSE_RULES = f"{_SPARSE_RULES} AdaMax Adam AddSign GradientDescent PowerSign"
_SCATTERS = "Add Div Max Min Mul Sub Update NdAdd NdMax NdMin NdSub NdUpdate"
# Each update of a reference variable that has an exact twin for a resource variable.
RESOURCE_TWINS = {
    **{name: f"Resource{name}" for name in _ops(_DENSE_RULES, "Apply")},
    **{name: f"{name}VariableOp" for name in ("Assign", "AssignAdd", "AssignSub")},
}
REFERENCE_UPDATES = (
    frozenset(RESOURCE_TWINS)
    | _ops(_SPARSE_RULES, "SparseApply")
    | _ops(_SCATTERS, "Scatter")
    | _ops("StridedSliceAssign CountUpTo")
)
# These change a variable's own buffer, whereas `AssignVariableOp` gives it another.
RESOURCE_UPDATES = (
    _ops(f"{_DENSE_RULES} AdamWithAmsgrad KerasMomentum", "ResourceApply")
    | _ops(f"{_SPARSE_RULES} KerasMomentum", "ResourceSparseApply")
    | _ops(_SCATTERS, "ResourceScatter")
    | _ops("AssignAddVariableOp AssignSubVariableOp ResourceStridedSliceAssign ResourceCountUpTo")
)
_RESOURCE_ACCESS = RESOURCE_READS | RESOURCE_UPDATES | _ops("VarHandleOp AssignVariableOp")
_CHECKPOINTING = _ops("SaveV2 RestoreV2 MergeV2Checkpoints")
_TABLES = _ops("ExportV2 FindV2 ImportV2 InsertV2 RemoveV2 SizeV2", "LookupTable") | {"HashTableV2"}

# Random numbers. The kernels of the first keep nothing but their place in a stream.
RANDOM = _ops("""
    RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal RandomGamma RandomPoisson
    RandomPoissonV2 RandomShuffle RandomCrop ParameterizedTruncatedNormal Multinomial
    SampleDistortedBoundingBox SampleDistortedBoundingBoxV2 AllCandidateSampler
    FixedUnigramCandidateSampler LogUniformCandidateSampler UniformCandidateSampler""")
_GENERATORS = _ops(
    "RandomBinomial StandardNormalV2 TruncatedNormal Uniform UniformFullInt UniformInt", "Stateful"
)

# Input
ITERATORS = _ops("Iterator IteratorV2 OneShotIterator")
ITERATOR_LOOKUPS = _ops("IteratorFromStringHandle IteratorFromStringHandleV2")
ITERATOR_READS = _ops("IteratorGetNext IteratorGetNextSync")
INPUT_READS = ITERATOR_READS | _ops("V2 ManyV2 UpToV2", "QueueDequeue")
ENQUEUES = _ops("Enqueue EnqueueV2 EnqueueMany EnqueueManyV2", "Queue")
_ITERATION = ITERATOR_LOOKUPS | ITERATOR_READS

# Stages of `tf.data`
BATCHES = _ops("BatchDataset BatchDatasetV2 PaddedBatchDataset PaddedBatchDatasetV2")
MAPS = _ops("MapDataset ParallelMapDataset ParallelMapDatasetV2")
SHUFFLES = _ops("ShuffleDataset ShuffleDatasetV2 ShuffleDatasetV3")
CACHES = _ops("CacheDataset CacheDatasetV2")
MEMORY_SOURCES = _ops("TensorDataset TensorSliceDataset")
# These give as many elements at each pass.
STEADY_SOURCES = _ops(
    "TensorSliceDataset RangeDataset TFRecordDataset TFRecordDatasetV2 TextLineDataset"
)
# These give every element of their input once.
COPYING_STAGES = SHUFFLES | _ops("PrefetchDataset OptionsDataset ModelDataset OptimizeDataset")
# These give elements of their input, by counting alone.
COUNTING_STAGES = _ops("RepeatDataset TakeDataset SkipDataset")
_QUIET_STAGES = (
    (BATCHES | MAPS | MEMORY_SOURCES | STEADY_SOURCES | COPYING_STAGES | COUNTING_STAGES)
    | _ops("ConcatenateDataset FilterDataset FixedLengthRecordDatasetV2 FlatMapDataset")
    | _ops("InterleaveDataset MapAndBatchDataset ParallelBatchDataset ParallelInterleaveDatasetV4")
    | _ops("ShardDataset ShuffleAndRepeatDataset UnbatchDataset WindowDataset ZipDataset")
)

# Arithmetic
CONVOLUTIONS = _ops("""
    Conv Conv2D Conv2DBackpropFilter Conv2DBackpropFilterV2 Conv2DBackpropInput
    Conv2DBackpropInputV2 Conv3D Conv3DBackpropFilter Conv3DBackpropFilterV2 Conv3DBackpropInput
    Conv3DBackpropInputV2 DepthwiseConv2dNative DepthwiseConv2dNativeBackpropFilter
    DepthwiseConv2dNativeBackpropInput FusedPadConv2D FusedResizeAndPadConv2D""")
_MATRIX_PRODUCTS = _ops(
    "MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 SparseMatMul SparseTensorDenseMatMul"
)
PRODUCTS = CONVOLUTIONS | _MATRIX_PRODUCTS | {"Einsum"}
RECURRENT = _ops("""
    BlockLSTM BlockLSTMV2 BlockLSTMGrad BlockLSTMGradV2 LSTMBlockCell LSTMBlockCellGrad CudnnRNN
    CudnnRNNV2 CudnnRNNV3 CudnnRNNBackprop CudnnRNNBackpropV2 CudnnRNNBackpropV3""")
BATCH_NORMS = _ops("Norm NormV2 NormV3 NormGrad NormGradV2 NormGradV3", "FusedBatch")
# No result of these shares an input's memory, whatever the shapes and the graph optimizer do. Most
# others can: a sum over one row, `x * 1` and `-(-x)` all give `x` itself.
_COMPUTING = _ops("""
    Abs ArgMax ArgMin Elu Equal Exp Greater GreaterEqual HistogramSummary InTopKV2 L2Loss Less
    LessEqual Log LogSoftmax NotEqual OneHot OnesLike Rank Relu Relu6 ResourceGather Rsqrt Shape
    ShapeN Sigmoid Size Softmax SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits
    Softplus Sqrt Square SquaredDifference Tanh ZerosLike ScalarSummary MergeSummary""")
_COMPUTING |= CONVOLUTIONS | _MATRIX_PRODUCTS | (RANDOM - {"RandomShuffle"})

# Stateful ops, by what is known of them.
_NEVER_WAITING = (
    (_RESOURCE_ACCESS | _CHECKS | _TABLES | RANDOM | _GENERATORS | RECURRENT | _CHECKPOINTING)
    | (VARIABLES | PYTHON_CALLS)  # cancelling cannot end Python code
    | _ops("DestroyResourceOp Empty Print PrintV2 Timestamp")
)
_SERIAL = _RESOURCE_ACCESS | _CHECKS | _TABLES | RANDOM | _GENERATORS | _ITERATION
_STATE_ELSEWHERE = (
    (_RESOURCE_ACCESS | _CHECKS | RANDOM | _ITERATION | _CHECKPOINTING)
    | (MEMORY_SOURCES | COUNTING_STAGES)
    | _ops("DestroyResourceOp MakeIterator BatchDatasetV2 CacheDataset")
    | _ops("PrefetchDataset OptionsDataset")
)


def is_reference(tensor: tf.Tensor) -> bool:
    """Whether the tensor stands for a reference variable or the like, rather than a value."""
    return tensor.dtype.as_datatype_enum > 100  # how TensorFlow numbers reference types


def handles_datasets(op_type: str) -> bool:
    """Whether it makes or consumes a dataset. TensorFlow, too, knows such ops only by this word."""
    return "Dataset" in op_type


def handles_input(op_type: str) -> bool:
    """Whether it makes or consumes a dataset or an iterator."""
    return "Iterator" in op_type or handles_datasets(op_type)


@functools.lru_cache(maxsize=4096)
def _attributes(op_type: str) -> dict[str, str]:
    signature = op_defs.find(op_type)
    return {attr.name: attr.type for attr in signature.attr} if signature else {}


@functools.lru_cache(maxsize=4096)
def is_stateful(op_type: str) -> bool:
    """Whether its results may depend on more than its inputs, or it may change something."""
    signature = op_defs.find(op_type)
    return signature is None or signature.is_stateful or op_type in PYTHON_CALLS


@functools.lru_cache(maxsize=4096)
def calls_functions(op_type: str) -> bool:
    """Whether it names a function, or is the name of one."""
    kinds = _attributes(op_type).values()
    return op_defs.find(op_type) is None or "func" in kinds or "list(func)" in kinds


def owns_state(op_type: str) -> bool:
    """Whether it keeps something in the runtime under a container and a name."""
    return "container" in _attributes(op_type) and "shared_name" in _attributes(op_type)


def takes_seeds(op_type: str) -> bool:
    """Whether its kernel draws from a seeded stream. A shuffling queue keeps its own."""
    attributes = _attributes(op_type)
    return "seed" in attributes and "seed2" in attributes and not owns_state(op_type)


@functools.lru_cache(maxsize=4096)
def reference_inputs(op_type: str) -> tuple[int, ...]:
    """The positions of the inputs that it takes as references, rather than by value."""
    signature = op_defs.find(op_type)
    return tuple(i for i, arg in enumerate(signature.input_arg if signature else ()) if arg.is_ref)


def is_pure(op_type: str) -> bool:
    """Whether it only computes its results from its inputs."""
    return not (is_stateful(op_type) or calls_functions(op_type) or reference_inputs(op_type))


def may_share_input(op_type: str) -> bool:
    """Whether a result may be an input's memory, or part of it."""
    return op_type not in _COMPUTING


def may_keep_input(op_type: str) -> bool:
    """Whether something may hold an input's memory once the call is over."""
    if op_type in _COMPUTING or op_type in _CHECKS or op_type in RESOURCE_UPDATES:
        return False
    if op_type in REFERENCE_UPDATES:
        return op_type == "Assign"
    return not is_pure(op_type) or handles_datasets(op_type)


def may_block(op_type: str) -> bool:
    """Whether it may wait or loop for any length of time, until the call is cancelled."""
    if op_type in _NEVER_WAITING or op_type in REFERENCE_UPDATES:
        return False
    if op_type in ("IsVariableInitialized", "RefSwitch"):
        return False
    return not is_pure(op_type) or handles_datasets(op_type) or op_type == "LoopCond"


def runs_serially(op_type: str) -> bool:
    """Whether an executor that runs op after op on one thread can take it."""
    return op_type in _SERIAL or (is_pure(op_type) and op_type not in _FLOW)


def has_stateless_kernel(op_type: str) -> bool:
    """Whether a kernel that has been called behaves like a new one, unless it is seeded."""
    if op_type in _STATE_ELSEWHERE:
        return True
    return not (is_stateful(op_type) or calls_functions(op_type) or handles_datasets(op_type))


def acts_outside_pipeline(op_type: str) -> bool:
    """Whether a program could notice it still running in an input pipeline that is stopping."""
    if handles_datasets(op_type):
        return op_type not in _QUIET_STAGES
    return op_type in PYTHON_CALLS or op_type == "WriteFile"
