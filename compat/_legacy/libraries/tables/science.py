"""SciPy, scikit-learn and NetworkX."""

from compat._legacy.libraries.schema import SHIMS, Change, Keywords, through, written
from compat._legacy.tables.schema import Module, Row, refused, rows

_FROM_NUMPY = (
    "absolute allclose amax amin arange arccos arcsin arctan arctan2 argmax argmin argsort around "
    "array asarray average ceil clip column_stack complex128 complex64 concatenate convolve "
    "corrcoef cos cov cumsum diag diff dot e empty exp expand_dims eye float32 float64 floor "
    "histogram hstack identity inf inner int16 int32 int64 interp isinf isnan linspace log10 log2 "
    "logical_and logical_not logical_or matrix maximum mean median meshgrid minimum multiply nan "
    "ndarray newaxis nonzero ones ones_like outer pi poly1d polyfit polyval prod random ravel "
    "reshape shape sign sin size sort square squeeze stack std sum tan tanh tile trace transpose "
    "uint8 unique var vstack where zeros zeros_like"
)
_WINDOWS = (
    "barthann bartlett blackman blackmanharris bohman boxcar chebwin cosine exponential flattop "
    "gaussian hamming hann kaiser nuttall parzen triang tukey"
)
# Files that became private, and the package that exports their names.
_FORMER_FILES = {
    "scipy.io": "matlab.mio",
    "scipy.ndimage": "filters fourier interpolation measurements morphology",
    "scipy.sparse.linalg": "dsolve dsolve.linsolve eigen eigen.arpack eigen.arpack.arpack isolve",
    "sklearn.cluster": "k_means_",
    "sklearn.datasets": "base samples_generator",
    "sklearn.decomposition": "pca",
    "sklearn.ensemble": "forest",
    "sklearn.linear_model": "base logistic ridge stochastic_gradient",
    "sklearn.manifold": "t_sne",
    "sklearn.metrics": "classification ranking regression scorer",
    "sklearn.neighbors": "classification kde unsupervised",
    "sklearn.preprocessing": "data label",
    "sklearn.svm": "classes",
    "sklearn.tree": "tree",
}
_SPLITTERS = "KFold ShuffleSplit StratifiedKFold StratifiedShuffleSplit"
_PICTURES = "bytescale fromimage imfilter imread imresize imrotate imsave toimage"
_MISC: dict[str, Row] = {
    **written("pictures", _PICTURES),
    **rows("scipy.special", "comb factorial factorial2 logsumexp"),
    **refused("Show the picture with matplotlib.pyplot.imshow.", "imshow"),
    **refused("Its successor is in scipy.datasets, which downloads it.", "ascent face"),
}

CHANGES = [
    Change(
        "scipy",
        {
            **rows("numpy", _FROM_NUMPY),
            **rows("numpy.random", "rand randn"),
            **rows("numpy:emath", "log power sqrt"),
            "ifft": "numpy.fft:ifft",
            "misc": "scipy.misc",
        },
    ),
    Change(
        "scipy.integrate",
        {
            "cumtrapz": "scipy.integrate:cumulative_trapezoid",
            "trapz": "scipy.integrate:trapezoid",
        },
    ),
    Change("scipy.linalg", {"pinv2": "scipy.linalg:pinv", **rows("numpy", "kron tri tril triu")}),
    Change("scipy.ndimage", written("pictures", "imread")),
    Change(
        "scipy.signal",
        {**rows("scipy.signal.windows", _WINDOWS), "hanning": "scipy.signal.windows:hann"},
    ),
    Change("scipy.sparse:spmatrix", written("science", "A H")),
    Change("scipy.stats", written("science", "itemfreq"), written("science", "mode")),
    Change(
        "sklearn.cluster:KMeans",
        wrap={"__init__": Keywords(dropped="n_jobs precompute_distances")},
    ),
    Change("sklearn.externals", {"joblib": "joblib", "six": "six"}),
    *(
        Change(f"sklearn.feature_extraction{owner}", written("science", "get_feature_names"))
        for owner in (".text:CountVectorizer", ":DictVectorizer")
    ),
    Change("sklearn.manifold:TSNE", wrap={"__init__": f"{SHIMS}.science:counting_iterations"}),
    Change("sklearn.preprocessing", written("learning", "Imputer")),
    Change(
        "sklearn.preprocessing:OneHotEncoder",
        wrap={"__init__": Keywords({"sparse": "sparse_output"})},
    ),
    *(
        Change(module, wrap=written("science", "compute_class_weight"))
        for module in ("sklearn.utils", "sklearn.utils.class_weight")
    ),
    Change(
        "networkx",
        {
            "from_numpy_matrix": "networkx:from_numpy_array",
            "from_scipy_sparse_matrix": "networkx:from_scipy_sparse_array",
            **written("graphs", "adj_matrix connected_component_subgraphs read_gpickle"),
            **written("graphs", "to_numpy_matrix to_scipy_sparse_matrix write_gpickle"),
        },
        through(
            "graphs:giving_a_matrix",
            "adjacency_matrix laplacian_matrix normalized_laplacian_matrix",
        ),
    ),
    Change("networkx:Graph", written("graphs", "edge edges_iter node nodes_iter selfloop_edges")),
]

MODULES = {
    **{
        f"{package}.{file}": Module((package,))
        for package, files in _FORMER_FILES.items()
        for file in files.split()
    },
    "scipy.misc": Module(names=_MISC),
    "scipy.misc.pilutil": Module(names=_MISC),
    "sklearn.cross_validation": Module(
        ("sklearn.model_selection",),
        {
            **written("learning", _SPLITTERS),
            **refused(
                "Use the class in sklearn.model_selection, and its split method.",
                "LeaveOneOut LeavePOut PredefinedSplit",
            ),
        },
    ),
    "sklearn.externals.joblib": Module(("joblib",)),
    "sklearn.externals.six": Module(("six",)),
    "sklearn.externals.six.moves": Module(("six.moves",)),
    "sklearn.grid_search": Module(("sklearn.model_selection",)),
    "sklearn.learning_curve": Module(("sklearn.model_selection",)),
    "sklearn.utils.linear_assignment_": Module(names=written("learning", "linear_assignment")),
}

SILENCED = [r"scipy\.misc is deprecated", r"Please (import|use) `\w+` from the `scipy\."]
