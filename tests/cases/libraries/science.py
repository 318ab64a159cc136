"""SciPy 1.2, scikit-learn 0.19 and NetworkX 2.1."""
# api: 1
# needs: scipy==1.15.3 scikit-learn==1.7.2 joblib==1.5.2 threadpoolctl==3.6.0 networkx==3.4.2
import zlib
import warnings

import numpy as np

warnings.simplefilter("ignore")


def show(*sources):
    for source in sources:
        try:
            value = eval(source, globals())
        except Exception as error:
            value = type(error).__name__
        print(source, "->", value.tolist() if hasattr(value, "tolist") else value)


import networkx as nx
import scipy
import scipy.ndimage, scipy.signal, scipy.stats
from scipy.ndimage.filters import gaussian_filter
from sklearn import cross_validation
from sklearn.cluster import KMeans
from sklearn.datasets.samples_generator import make_blobs
from sklearn.externals import joblib
from sklearn.externals.six.moves import xrange
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.grid_search import ParameterGrid
from sklearn.manifold import TSNE
from sklearn.preprocessing import Imputer, OneHotEncoder
from sklearn.utils import class_weight
from sklearn.utils.linear_assignment_ import linear_assignment

misc = scipy.misc
random = np.random.RandomState(0)
FLOATS, GREY = random.randn(9, 7, 3).astype("float32"), random.randint(-5, 900, (6, 5))
misc.toimage(GREY, mode="P").save("palette.png")
misc.imsave("alpha.png", random.rand(3, 5, 4))
joblib.dump([1], "stored")
path = nx.path_graph(3)


def digest(array):
    array = np.asarray(array)
    return array.shape, array.dtype.name, zlib.crc32(array.tobytes())


show(
    "digest(misc.bytescale(FLOATS))", "digest(misc.bytescale(GREY, 0, 500, 200, 10))", "misc.bytescale(np.ones(2))",
    "digest(misc.imresize(FLOATS, 50))", "misc.imresize(FLOATS, (4, 5, 3), 'bicubic').mean()",
    "digest(misc.imresize(GREY, np.array([3, 3]), 'nearest', mode='F'))", "digest(misc.toimage(FLOATS.T))",
    "digest(misc.toimage(GREY, mode='I', high=999))", "misc.toimage(np.ones((5, 5, 1)))", "digest(misc.imrotate(GREY, 90))",
    "digest(misc.imfilter(GREY, 'blur'))", "digest(misc.imread('palette.png'))", "digest(scipy.ndimage.imread('alpha.png'))",
    "digest(misc.imread('alpha.png', mode='RGB'))", "misc.comb(4, 2)", "scipy.zeros(2) + scipy.pi", "scipy.sqrt(-1)",
    "scipy.signal.hamming(3)", "scipy.stats.mode([1, 2, 2])[0]", "scipy.stats.mode([[1, 2], [2, 2]], None)[0]",
    "scipy.stats.itemfreq([1, 1, 2])", "gaussian_filter(np.ones(2), 1)",
    "cross_validation.train_test_split(list(xrange(4)), random_state=0)",
    "[test.tolist() for _, test in cross_validation.KFold(5, n_folds=2, shuffle=True, random_state=1)]",
    "[test.tolist() for _, test in cross_validation.StratifiedKFold([0, 0, 1, 1], 2)]",
    "[test.tolist() for _, test in cross_validation.ShuffleSplit(5, 2, 0.4, random_state=1)]",
    "len(cross_validation.StratifiedShuffleSplit([0, 0, 1, 1], 3, 0.5))", "len(ParameterGrid({'a': [1, 2]}))",
    "joblib.load('stored')", "linear_assignment(np.array([[4, 1], [2, 8]]))",
    "Imputer().fit_transform([[1.0], [np.nan], [3.0]])", "OneHotEncoder(sparse=False).fit_transform([[0], [1]])",
    "class_weight.compute_class_weight('balanced', [0, 1], [0, 0, 1])",
    "TfidfVectorizer().fit(['old code']).get_feature_names()", "TSNE(n_iter=250).n_components",
    "KMeans(2, n_jobs=1).fit(make_blobs(9)[0]).cluster_centers_.shape",
    "(nx.adjacency_matrix(path) * nx.to_scipy_sparse_matrix(path)).A", "nx.to_numpy_matrix(path)[0]", "path.node[0]",
    "[len(part) for part in nx.connected_component_subgraphs(nx.from_numpy_matrix(np.eye(2)))]",
    "nx.write_gpickle(path, 'g.gz'), len(nx.read_gpickle('g.gz'))",
)
