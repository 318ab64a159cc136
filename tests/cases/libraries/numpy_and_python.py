"""More of NumPy and the standard library, recorded with NumPy 1.16.2 on Python 3.7."""
# api: 1
import codecs, copy, imp, io, json, math, os, pickle, random, sys, threading
from distutils.dir_util import copy_tree
from distutils.util import strtobool
from distutils.version import LooseVersion, StrictVersion
import pkg_resources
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


from numpy import asarray

RAGGED = [[1, 2, 3], [4], [5, 6]]
np.save("r.npy", RAGGED)
np.save("d.npy", {"w": 1})
np.savez("z.npz", RAGGED, named=RAGGED)
np.set_printoptions(threshold=1000)
np.random.seed(0)
show(
    "asarray(RAGGED).dtype", "np.shape(RAGGED)", "np.size(RAGGED)", "np.array(RAGGED, float)",
    "np.concatenate([RAGGED, RAGGED]).shape", "np.concatenate(RAGGED)", "np.delete(RAGGED, 0)",
    "np.append(RAGGED, RAGGED).shape", "[len(p) for p in np.array_split(RAGGED, 2)]",
    "np.random.permutation(RAGGED)", "np.random.choice(RAGGED)", "np.sum(RAGGED)",
    "np.reshape(RAGGED, (3, 1)).shape", "np.mean([2.0, np.ones(1)])",
    "np.array([np.ones(1), 2.0], np.float32)", "np.array(object=[1], dtype=float, copy=0, ndmin=2)",
    "np.load('r.npy')", "np.load('d.npy').item()", "np.load('z.npz')['named']",
    "np.load('d.npy', allow_pickle=False)", "np.stack({'a': np.ones(1)}.values(), axis=1)",
    "np.column_stack(np.ones(2) * i for i in range(2))", "np.asarray([300, -1], 'uint8')",
    "np.full(2, -1, np.uint8)", "np.linspace(0, 1, 6 / 2)", "np.histogram([1, 2], 2, normed=True)[0]",
    "np.percentile([1, 2], 50, interpolation='lower')", "np.unique([[3, 1], [1, 3]], return_inverse=True)[1]",
    "np.find_common_type([np.float32], [np.int64, np.float64])", "np.zeros(2.0)",
    "pickle.loads(pickle.dumps(np.array))([1, 2, 3]).shape", "copy.deepcopy(np.sum)([1, 2])", "np.array.__name__",
)
thread = threading.Thread(target=show, args=["[np.float64(1.5)]"])
thread.start()
thread.join()

plain = np.load
np.load = lambda *args, **kwargs: ("mine", plain(*args, **kwargs).item())
show("np.load('d.npy')")
np.load = plain
show("np.load('d.npy').item()")

os.makedirs("folder/pack")
for path in ("folder/settings.py", "folder/pack/__init__.py"):
    with open(path, "w") as file:
        file.write("RATE = 3\n")
sys.path.append("folder")
order = list(range(5))
random.shuffle(order, lambda: 0.3)
show(
    "order", "random.seed(np.int64(-5)), random.random()", "random.seed(np.int32(7)), random.randint(0, 10 / 2)",
    "math.factorial(4.0)", "json.loads('[1]', encoding='utf-8')",
    "[f('folder/settings.py', mode='U').read() for f in (open, io.open)]",
    "codecs.open('folder/settings.py', 'rU', 'utf-8').read()",
    "imp.load_source('loaded', 'folder/settings.py').RATE, sys.modules['loaded'].RATE",
    "[imp.load_module(n, *imp.find_module(n, ['folder'])).RATE for n in ('settings', 'pack')]",
    "imp.find_module('absent')", "imp.new_module('m').__name__",
    "LooseVersion('1.15.5') > LooseVersion('1.4'), LooseVersion('1.3') >= '1.3.0', LooseVersion('1.0rc1').version",
    "StrictVersion('1.2') == StrictVersion('1.2.0'), StrictVersion('1.2b1') < '1.2'",
    "int(strtobool('Yes')), int(strtobool('off'))", "strtobool('maybe')", "copy_tree('folder/pack', 'other')[0][:6]",
    "pkg_resources.get_distribution('numpy').version[0] in '12'", "pkg_resources.resource_exists('pack', 'absent')",
    "pkg_resources.parse_version('1.10') > pkg_resources.parse_version('1.9')",
    "pkg_resources.resource_string('pack', '__init__.py')",
)
