"""tf.contrib's layers, columns, framework, slim, metrics, losses, image and distributions."""
# api: 1
import zlib

import numpy as np
import tensorflow as tf
from tensorflow.contrib import framework, layers, slim
from tensorflow.contrib.framework.python.ops import add_arg_scope, arg_scope
from tensorflow.contrib.layers.python.layers import initializers, utils
from tensorflow.contrib.slim.nets import inception, resnet_v1, vgg
from tensorflow.contrib.slim.python.slim.nets import alexnet


def plain(value):
    if isinstance(value, dict):
        return "{%s}" % ", ".join("%s: %s" % (key, plain(value[key])) for key in sorted(value))
    if isinstance(value, (list, tuple)) or getattr(value, "ndim", 0):
        return "[%s]" % " ".join(map(plain, value))
    return "%.5g" % value if isinstance(value, (float, np.floating)) else str(value)


def show(label, *values):
    print(label, *map(plain, values))


def attempt(label, function, *args, **kwargs):
    try:
        show(label, function(*args, **kwargs))
    except Exception as error:
        print(label, "raises", type(error).__name__)


def scenario(function):
    print("--", function.__name__)
    with tf.Graph().as_default(), tf.Session() as session:
        function(session)


def data(*shape):
    return np.random.RandomState(sum(shape)).normal(size=shape).astype("float32")


def start(session):
    """Gives each weight values that depend on its name, so that the names are checked too."""
    session.run([tf.global_variables_initializer(), tf.local_variables_initializer(), tf.tables_initializer()])
    for variable in tf.trainable_variables():
        seed = zlib.crc32(variable.op.name.encode())
        variable.load(np.random.RandomState(seed).normal(size=variable.shape.as_list()), session)
    print(*[v.op.name for v in tf.global_variables()])


def digest(values):
    return list(values.shape), float(np.sum(values.ravel() * np.cos(np.arange(values.size))))


@scenario
def layers_kept_by_slim(session):
    image, flat = tf.constant(data(2, 4, 4, 4)), tf.constant(data(3, 4))
    built = {
        "batch_norm": layers.batch_norm(image, scale=True, updates_collections=None),
        "batch_norm zero_debias": layers.batch_norm(flat, fused=False, zero_debias_moving_mean=True),
        "batch_norm inference": layers.batch_norm(image, is_training=tf.constant(False), renorm=True),
        "bias_add": layers.bias_add(flat),
        "conv1d": layers.conv1d(image[0], 2, 3),
        "conv2d": layers.conv2d(image, 2, 3, rate=2),
        "conv2d_transpose": layers.conv2d_transpose(image, 2, 3, 2),
        "conv3d": layers.conv3d(image[None], 2, 2),
        "separable": layers.separable_conv2d(image, 3, 2, 2),
        "depthwise": layers.separable_conv2d(image, None, 2, 1),
        "pools": layers.avg_pool2d(layers.max_pool2d(image, 2, 1), 2),
        "stack": layers.stack(flat, layers.fully_connected, [3, 2]),
        "linear": layers.linear(layers.flatten(image), 2),
        "layer_norm": layers.layer_norm(image),
        "instance_norm": layers.instance_norm(image),
        "group_norm": layers.group_norm(image, 2),
        "maxout": layers.maxout(flat, 2),
        "unit_norm": layers.unit_norm(flat, 1),
        "spatial_softmax": layers.spatial_softmax(image),
        "one_hot": layers.one_hot_encoding(tf.constant([1, 0]), 3),
        "dropout": layers.dropout(flat, 0.5, is_training=False),
        "regularizers": layers.apply_regularization(layers.l1_l2_regularizer(0.1, 0.2), [flat]),
        "recompute": tf.gradients(layers.recompute_grad(lambda x: tf.square(x))(flat), flat)[0],
        "scale_gradient": tf.gradients(layers.scale_gradient(flat, 3.0), flat)[0],
    }
    start(session)
    for name, value in sorted(session.run(built).items()):
        show(name, *digest(np.asarray(value)))


@scenario
def seeded_initializers(session):
    tf.set_random_seed(1)
    made = [tf.get_variable("a", [2, 2], initializer=initializers.xavier_initializer(seed=1)),
            tf.get_variable("b", [2, 2], initializer=layers.variance_scaling_initializer(seed=2))]
    session.run(tf.global_variables_initializer())
    show("values", session.run(made))


@scenario
def optimize_loss(session):
    loss = tf.reduce_mean(tf.square(layers.linear(tf.constant(data(3, 4)), 1) - 1))
    step = layers.optimize_loss(loss, framework.get_or_create_global_step(), 0.1, "Adam", clip_gradients=1.0,
                                summaries=["loss", "gradient_norm"])
    start(session)
    show("losses", [session.run(step) for _ in range(3)])


@scenario
def embeddings(session):
    ids = tf.constant([[1, 2, 0], [0, 0, 0], [3, 3, 1]], tf.int64)
    built = [layers.embed_sequence(ids, 4, 2), layers.embed_sequence(ids, 4, 2, unique=True, scope="e"),
             layers.embed_sequence(ids, scope="e", reuse=True), layers.bow_encoder(ids, 4, 2),
             layers.bow_encoder(ids, 4, 2, sparse_lookup=False),
             layers.embedding_lookup_unique(data(4, 2), ids),
             layers.safe_embedding_lookup_sparse([tf.constant(data(4, 2))], layers.dense_to_sparse(ids))]
    start(session)
    for tensor in built:
        show("embedded", tensor.shape.as_list()[1:], *digest(session.run(tensor)))
    attempt("no sizes", layers.embed_sequence, ids)


@scenario
def columns(session):
    with open("words.txt", "w") as file:
        file.write("b\na\n")
    sparse = lambda values: tf.SparseTensor([[0, 0], [1, 0], [1, 1]], values, [2, 2])
    features = {"age": tf.constant([[1.0], [7.0]]), "a_pair": tf.constant(data(2, 2)), "weight": sparse([1.0, 2.0, 3.0]),
                "id": sparse(tf.constant([1, 7, 2], tf.int64))}
    features.update({key: sparse(["a", "b", "c"]) for key in ("hashed", "keyed", "filed")})
    age = layers.real_valued_column("age")
    hashed = layers.sparse_column_with_hash_bucket("hashed", 5)
    chosen = [
        age, layers.real_valued_column("a_pair", 2, normalizer=lambda x: x * 2), layers.bucketized_column(age, [2, 5]),
        layers.embedding_column(hashed, 2), layers.one_hot_column(layers.sparse_column_with_keys("keyed", ["c", "b", "a"])),
        layers.one_hot_column(layers.sparse_column_with_integerized_feature("id", 3)),
        layers.embedding_column(layers.sparse_column_with_vocabulary_file("filed", "words.txt", 1, 2), 1, "sum"),
        layers.embedding_column(layers.weighted_sparse_column(hashed, "weight"), 1, "sqrtn")]
    joined = layers.input_from_feature_columns(dict(features), chosen)
    core = tf.feature_column.input_layer(dict(features), chosen[3:4])
    start(session)
    show("joined", *session.run([joined, core]))
    show("parsing", {k: type(v).__name__ for k, v in layers.create_feature_spec_for_parsing(chosen).items()})


@scenario
def framework_helpers(session):
    x = tf.placeholder(tf.float32, [None, 2], "x")
    feed = {x: [[1, 2]]}
    show("placeholders", [p.name for p in framework.get_placeholders(session.graph)])
    show("sum", session.run(framework.reduce_sum_n([x, x[0]]), feed))
    show("squeezed", [t.shape.ndims for t in framework.remove_squeezable_dimensions(tf.ones([2, 1]), tf.ones([2]))])
    attempt("with_shape", session.run, framework.with_shape([1, 2], x), feed)
    attempt("with_shape at run time", session.run, framework.with_shape(tf.shape(x) * 2, x), feed)
    attempt("with_shape now", framework.with_shape, [3], tf.ones([2]))
    attempt("with_same_shape", session.run, framework.with_same_shape(x, x + 1), feed)
    attempt("scalar int", session.run, framework.assert_scalar_int(tf.constant(3)))
    attempt("scalar float", framework.assert_scalar_int, tf.constant(3.0))
    result = framework.py_func(lambda a, b: {"sum": a + b}, [x], {"b": x}, {"sum": tf.float32}, {"sum": [1, 2]})
    show("py_func", result["sum"].shape.as_list(), session.run(result, feed))
    variable = tf.Variable([1.0, 2.0], name="v")
    session.run(framework.zero_initializer(variable))
    tf.train.Saver().save(session, "saved/model")
    show("checkpoint", framework.list_variables(checkpoint_dir="saved"), framework.load_variable("saved", "v"),
         framework.load_checkpoint("saved").has_tensor("v"))
    scoped = add_arg_scope(lambda size=1: size)
    with arg_scope([scoped], size=4):
        show("arg_scope", scoped(), framework.nest.is_sequence([1]), utils.two_element_tuple(3))
    y = tf.add(tf.square(x, "square"), 1.0, "y")
    editor = tf.contrib.graph_editor
    show("walks", sorted(op.name for op in editor.get_backward_walk_ops(y.op, stop_at_ts=[x])),
         sorted(op.name for op in editor.get_forward_walk_ops(y.op.inputs[0].op, inclusive=False)))


def network(build, scope, size):
    with tf.Graph().as_default(), slim.arg_scope(scope):
        logits, ends = build(tf.zeros([1, size, size, 3]), 3)
        names = " ".join("%s%s" % (v.op.name, v.shape.as_list()) for v in tf.global_variables())
        print(build.__name__, logits.shape.as_list(), len(ends), zlib.crc32(names.encode()), len(tf.losses.get_regularization_losses()))


network(vgg.vgg_a, vgg.vgg_arg_scope(), 224)
network(alexnet.alexnet_v2, alexnet.alexnet_v2_arg_scope(), 224)
network(resnet_v1.resnet_v1_50, resnet_v1.resnet_arg_scope(), 32)
network(inception.inception_v1, inception.inception_v1_arg_scope(), 224)


@scenario
def metrics_and_losses(session):
    metrics, losses = tf.contrib.metrics, tf.contrib.losses
    scores, truth = tf.constant([0.1, 0.8, 0.6, 0.4]), tf.constant([0.0, 1.0, 0.0, 1.0])
    guess, wanted = tf.cast(scores > 0.3, tf.int64), tf.cast(truth, tf.int64)
    pairs = {name: getattr(metrics, "streaming_" + name)(scores, truth) for name in (
        "auc", "covariance", "mean_absolute_error", "pearson_correlation", "root_mean_squared_error")}
    pairs.update({name: getattr(metrics, "streaming_" + name)(guess, wanted) for name in (
        "accuracy", "precision", "recall", "false_positive_rate", "true_negatives")})
    pairs.update(concat=metrics.streaming_concat(scores), f1=metrics.f1_score(truth, scores),
                 iou=metrics.streaming_mean_iou(guess, wanted, 2), kappa=metrics.cohen_kappa(wanted, guess, 2),
                 dynamic_auc=metrics.streaming_dynamic_auc(wanted, scores))
    values, updates = metrics.aggregate_metric_map(pairs)
    start(session)
    session.run(updates)
    show("metrics", session.run(values))
    show("others", session.run([metrics.accuracy(guess, wanted), metrics.confusion_matrix(wanted, guess),
                                losses.log_loss(scores, truth), losses.softmax_cross_entropy(scores[None], truth[None]),
                                losses.metric_learning.triplet_semihard_loss(wanted, tf.constant(data(4, 2)))]))


@scenario
def images(session):
    image, picture = tf.contrib.image, np.arange(12, dtype="float32").reshape(3, 4)
    turn = image.angles_to_projective_transforms(0.4, 3.0, 4.0)
    both = image.compose_transforms(turn, image.translations_to_projective_transforms([1.0, 0.5]))
    for result in (image.rotate(picture, 0.7), image.rotate(picture[..., None], 0.7, "BILINEAR"),
                   image.translate(picture, [1, -1]), both, image.transform(picture, both, "BILINEAR", [2, 2])):
        show("image", session.run(result))
    source = tf.Variable(picture)
    session.run(source.initializer)
    show("gradient", session.run(tf.gradients(image.translate(source, [1, 0]), source)))


@scenario
def distributions(session):
    d = tf.contrib.distributions
    loc, scale, point = data(2, 3), np.abs(data(3, 3)[:2]) + 0.5, data(4, 2, 3)
    tril = np.tril(data(3, 3)) + 3 * np.eye(3, dtype="float32")
    simplex, choice = np.float32([0.2, 0.3, 0.5]), d.Categorical(loc[:, :2])
    diagonal, full = d.MultivariateNormalDiag(loc, scale), d.MultivariateNormalTriL(loc[0], tril)
    hot, independent = d.OneHotCategorical(loc), d.Independent(d.Normal(loc, scale), 1)
    for distribution, value, statistics in [
        (diagonal, point, "mean stddev entropy covariance"),
        (d.MultivariateNormalDiag(loc, scale_identity_multiplier=2.0), point, "variance"),
        (d.MultivariateNormalDiag(scale_diag=scale), point, "mode"),
        (full, point, "variance entropy"),
        (d.MultivariateNormalFullCovariance(loc, tril.dot(tril.T)), point, "covariance"),
        (d.Logistic(loc, 2.0), point, "mean stddev entropy"),
        (d.Poisson(scale), np.float32(2), "mean variance mode"),
        (hot, np.int32([0, 1, 0]), "mode entropy"),
        (d.RelaxedBernoulli(0.5, loc), simplex, ""),
        (d.RelaxedOneHotCategorical(0.5, loc), simplex, ""),
        (independent, point, "mean entropy variance"),
        (d.Mixture(choice, [diagonal, d.MultivariateNormalDiag(-loc, scale)]), point, "mean stddev"),
        (d.MixtureSameFamily(d.Categorical(loc), d.Normal(loc, scale)), point[..., 0], "mean variance"),
    ]:
        sample = distribution.sample(4000, seed=1)
        show(type(distribution).__name__, distribution.batch_shape.as_list(), distribution.event_shape.as_list(),
             sample.shape.as_list(), sample.dtype.name, digest(session.run(distribution.log_prob(value))),
             [digest(np.asarray(session.run(getattr(distribution, name)()))) for name in statistics.split()])
        if "mean" in statistics:
            print("samples centre on the mean:", np.allclose(session.run(sample).mean(0), session.run(distribution.mean()), atol=0.2))
    pairs = [(diagonal, d.MultivariateNormalDiag(-loc, scale * 2)), (diagonal, full), (hot, d.OneHotCategorical(-loc))]
    show("divergences", session.run([d.kl_divergence(a, b) for a, b in pairs]))
    show("cdfs", session.run([d.Logistic(0.0, 2.0).cdf(1.0), d.Poisson(2.0).cdf(1.0)]))
    show("seeded", session.run([x.sample(seed=3) for x in (diagonal, d.Logistic(0.0, 2.0), d.RelaxedOneHotCategorical(0.5, loc))]))
    show("percentiles", session.run([d.percentile(point, 50.0), d.percentile(point, 30.0, [0, 2], "lower"),
                                     d.percentile(point, 30.0, 0, "higher", True)]))
