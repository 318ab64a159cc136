"""Matplotlib 2. This file loads with `matplotlib`, so it imports none of the heavier modules."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.backend_bases import FigureCanvasBase
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

Function = Callable[..., Any]


def accept_old_settings(matplotlib: ModuleType) -> None:
    """Settings arrive by many routes, which all end at these validators."""
    validators = matplotlib.rcParams.validate
    for key in ("pgf.preamble", "text.latex.preamble"):
        validators[key] = _joining_lines(validators[key])
    for key in ("text.latex.unicode", "text.latex.preview"):  # The first always holds today.
        validators.setdefault(key, bool)


def _joining_lines(validate: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: validate("\n".join(value) if isinstance(value, list | tuple) else value)


def styling(today: Function, /, style: Any, *args: Any, **kwargs: Any) -> Any:
    from matplotlib.style import library

    def renamed(name: Any) -> Any:
        if not isinstance(name, str) or name in library:
            return name
        newer = name.replace("seaborn", "seaborn-v0_8")
        return newer if newer in library else name

    styles = [renamed(name) for name in style] if isinstance(style, list) else renamed(style)
    return today(styles, *args, **kwargs)


def placing(today: Function, /, *args: Any, **kwargs: Any) -> Axes:
    """Rows and columns could be floats, as from `np.ceil`, or one string of digits."""
    if "axisbg" in kwargs:
        kwargs["facecolor"] = kwargs.pop("axisbg")
    return today(
        *(int(a) if isinstance(a, float | np.floating | str) else a for a in args), **kwargs
    )


def current_axes(today: Function, /, *figures: Figure, **kwargs: Any) -> Axes:
    """Makes new axes if the current ones are not of the kind asked for."""
    if not kwargs:
        return today(*figures)
    figure = figures[0] if figures else sys.modules["matplotlib.pyplot"].gcf()
    kind = "polar" if kwargs.get("polar") else kwargs.get("projection")
    if figure.axes and kind in (None, figure.gca().name):
        axes = figure.gca()
        axes.set(**{key: v for key, v in kwargs.items() if key not in ("polar", "projection")})
        return axes
    return figure.add_subplot(**kwargs)


def joining_the_figure(
    today: Function, /, self: Axes, fig: Figure, *args: Any, **kwargs: Any
) -> None:
    """`Axes3D(figure)` added itself. Without that, the picture is blank."""
    joins = kwargs.pop("auto_add_to_figure", True)
    today(self, fig, *args, **kwargs)
    if joins and type(self).__name__ == "Axes3D":
        fig.add_axes(self)


def set_adjustable(today: Function, /, self: Axes, adjustable: str, share: bool = False) -> None:
    today(self, "box" if adjustable == "box-forced" else adjustable, share)


def set_color_cycle(self: Axes, clist: Sequence[Any] | None) -> None:
    if clist is None:
        self.set_prop_cycle(None)
    else:
        self.set_prop_cycle(color=clist)


def set_window_title(self: FigureCanvasBase, title: str) -> None:
    if self.manager is not None:
        self.manager.set_window_title(title)


def tostring_rgb(self: FigureCanvasAgg) -> bytes:
    return np.asarray(self.buffer_rgba())[..., :3].tobytes()


def hold(b: bool | str | None = None) -> None:
    if not b:
        raise ValueError("Axes always keep what is drawn on them. Clear them with plt.cla().")


def normpdf(x: npt.ArrayLike, mu: float, sigma: float) -> npt.NDArray[np.float64]:
    return np.exp(-0.5 * ((np.asarray(x) - mu) / sigma) ** 2) / (sigma * math.sqrt(math.tau))
