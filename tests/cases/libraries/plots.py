"""Matplotlib 2.2."""
# api: 1
# needs: matplotlib contourpy cycler fonttools kiwisolver pyparsing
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


import matplotlib

matplotlib.use("Agg", warn=False)
import matplotlib.pyplot as plt
from matplotlib import cm, mlab
from mpl_toolkits.mplot3d import Axes3D

matplotlib.rc("text.latex", preamble=["one", "two"], unicode=True)
plt.rcParams.update({"pgf.preamble": ["three"]})
plt.style.use("seaborn-whitegrid")
figure = plt.figure(figsize=(2, 1), dpi=20)
figure.canvas.set_window_title("loss")
axes = figure.add_subplot(np.ceil(0.5), 4 / 2, 1)
axes.set_adjustable("box-forced")
axes.grid(b=True)
axes.set_color_cycle(["red"])
plt.hold(True)
figure.canvas.draw()
solid = plt.figure()
Axes3D(solid)
show(
    "len(figure.canvas.tostring_rgb())", "axes.plot([1])[0].get_color()", "len(solid.axes)",
    "plt.figure().gca(projection='3d').name, plt.gca(projection='3d') is plt.gca()", "plt.figure().gca().name",
    "plt.hist([1, 2, 2], 2, normed=True)[0]", "axes.hist([1, 2, 2], 2, normed=1)[0]", "plt.subplot('121').name",
    "plt.annotate(s='here', xy=(0, 0)).get_text()", "len(plt.semilogy([1, 2], basey=2))",
    "plt.savefig('a.png', frameon=False, papertype=None)", "cm.get_cmap('jet', 5).N", "mlab.normpdf(np.zeros(1), 0, 2)",
    "'two' in str(plt.rcParams['text.latex.preamble'])", "plt.rcParams['axes.grid']",
    "plt.rc_context().__enter__() and None", "plt.rcdefaults()",
)
