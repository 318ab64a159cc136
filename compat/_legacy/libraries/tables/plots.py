"""Matplotlib and Pillow."""

from compat._legacy.libraries.schema import SHIMS, Change, Keywords, through, written

_BACKGROUND = Keywords({"axisbg": "facecolor"})
_SAVING = Keywords(dropped="frameon papertype")
_BASE = Keywords(
    {
        f"{old}{axis}": new
        for axis in "xy"
        for old, new in (("base", "base"), ("nonpos", "nonpositive"))
    }
)
# Each is both a function of `pyplot` and a method of `Axes`.
_DRAWING: dict[str, str | Keywords] = {
    "annotate": Keywords({"s": "text"}),
    "grid": Keywords({"b": "visible"}),
    "hist": Keywords({"normed": "density"}),
    "hist2d": Keywords({"normed": "density"}),
    "semilogx": _BASE,
    "semilogy": _BASE,
    "stem": Keywords(dropped="use_line_collection"),
}

CHANGES = [
    Change(
        "matplotlib",
        wrap={"use": Keywords(dropped="warn")},
        then=f"{SHIMS}.plots:accept_old_settings",
    ),
    Change(
        "matplotlib.axes:Axes",
        {
            "set_axis_bgcolor": "matplotlib.axes:Axes.set_facecolor",
            **written("plots", "set_color_cycle"),
        },
        {
            **_DRAWING,
            **written("plots", "set_adjustable"),
            "set_xscale": _BASE,
            "set_yscale": _BASE,
        },
    ),
    Change("matplotlib.backend_bases:FigureCanvasBase", written("plots", "set_window_title")),
    Change("matplotlib.backends.backend_agg:FigureCanvasAgg", written("plots", "tostring_rgb")),
    Change("matplotlib.cm", {"get_cmap": "matplotlib.pyplot:get_cmap"}),
    Change(
        "matplotlib.figure:Figure",
        wrap={
            "add_subplot": f"{SHIMS}.plots:placing",
            "gca": f"{SHIMS}.plots:current_axes",
            "savefig": _SAVING,
        },
    ),
    Change("matplotlib.mlab", written("plots", "normpdf")),
    Change(
        "matplotlib.pyplot",
        written("plots", "hold"),
        {
            **_DRAWING,
            "axes": _BACKGROUND,
            "gca": f"{SHIMS}.plots:current_axes",
            "savefig": _SAVING,
            "subplot": f"{SHIMS}.plots:placing",
            "xscale": _BASE,
            "yscale": _BASE,
        },
    ),
    Change("matplotlib.style", wrap=through("plots:styling", "context use")),
    Change("mpl_toolkits.mplot3d:Axes3D", wrap={"__init__": f"{SHIMS}.plots:joining_the_figure"}),
    Change("PIL", {"PILLOW_VERSION": "PIL:__version__"}),
    Change("PIL.Image", {"CUBIC": "PIL.Image:BICUBIC", "LINEAR": "PIL.Image:BILINEAR"}),
    Change("PIL.ImageDraw:ImageDraw", written("pictures", "textsize")),
    Change("PIL.ImageFont:FreeTypeFont", written("pictures", "getsize")),
    Change("PIL.ImageFont:ImageFont", written("pictures", "getsize")),
]

SILENCED = ["The get_cmap function was deprecated"]
