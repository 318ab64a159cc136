"""SciPy's picture helpers and old module paths, recorded with SciPy 1.2.3; no SciPy that has them loads under NumPy 2."""
# api: 1
# needs: scipy==1.15.3
import warnings

import numpy as np

warnings.simplefilter("ignore")
PICTURE = (np.arange(48).reshape(4, 4, 3) * 5).astype(np.uint8)


def part(function):
    try:
        print(function.__name__, function())
    except Exception as error:
        print(function.__name__, type(error).__name__)


@part
def save_and_read():
    import scipy.misc

    scipy.misc.imsave("a.png", PICTURE)
    grey = scipy.misc.imread("a.png", flatten=True)
    return scipy.misc.imread("a.png", mode="RGB")[1, 1].tolist(), grey.shape, grey.dtype.name


@part
def floats_are_stretched_to_bytes():
    from scipy.misc import imread, imsave

    imsave("b.png", np.array([[-1.0, 0.0], [0.5, 1.0]]))
    return imread("b.png").tolist()


@part
def resize():
    from scipy import misc

    return misc.imresize(PICTURE, [2, 2])[0, 0].tolist(), misc.imresize(PICTURE, 2.0, interp="nearest").shape


@part
def to_image():
    import scipy.misc

    return scipy.misc.toimage(PICTURE, cmin=0, cmax=255).size


@part
def log_sum_exp():
    from scipy.misc import logsumexp

    return round(float(logsumexp([0.0, 0.0])), 4)


@part
def eigenvalues_by_the_old_path():
    from scipy.sparse.linalg.eigen.arpack import eigsh

    return round(float(eigsh(np.diag([1.0, 2.0, 3.0]), 1)[0][0]), 4)


@part
def sparse_matrix_as_array():
    import scipy.sparse

    return scipy.sparse.csr_matrix(np.eye(2)).A.tolist()
