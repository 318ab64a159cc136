"""The picture helpers of `scipy.misc`, and Pillow's old ways to measure text.

Anything but bytes is stretched over 0 to 255 on its way into a picture, as in SciPy.
"""

import numbers
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageDraw, ImageFilter, ImageFont

Array = npt.NDArray[Any]

_CHANNELS = {"RGB": 3, "YCbCr": 3, "RGBA": 4, "CMYK": 4}
_RESAMPLING = {
    "nearest": Image.Resampling.NEAREST,
    "lanczos": Image.Resampling.LANCZOS,
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "cubic": Image.Resampling.BICUBIC,
}


def bytescale(
    data: Array, cmin: float | None = None, cmax: float | None = None, high: int = 255, low: int = 0
) -> Array:
    if data.dtype == np.uint8:
        return data
    if not 0 <= low <= high <= 255:
        raise ValueError(f"0 <= low <= high <= 255 must hold, but low={low} and high={high}.")
    if data.dtype.kind != "f":
        data = data.astype(np.float64)
    bottom = float(data.min() if cmin is None else cmin)
    span = float((data.max() if cmax is None else cmax) - data.dtype.type(bottom))
    if span < 0:
        raise ValueError(f"cmax={cmax} is below cmin={bottom}.")
    stretched = (data - bottom) * ((high - low) / (span or 1)) + low
    return (np.clip(stretched, low, high) + 0.5).astype(np.uint8)


def toimage(
    arr: npt.ArrayLike,
    high: int = 255,
    low: int = 0,
    cmin: float | None = None,
    cmax: float | None = None,
    pal: npt.ArrayLike | None = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Image.Image:
    data = np.asarray(arr)
    if np.iscomplexobj(data):
        raise ValueError("A picture cannot hold complex numbers.")
    if data.ndim != 2:
        return _in_colour(bytescale(data, cmin, cmax, high, low), mode, channel_axis)
    if mode == "F":
        return Image.fromarray(data.astype(np.float32))
    if mode == "1":
        return Image.fromarray(data > high)
    if mode == "I":
        bottom, top = data.min() if cmin is None else cmin, data.max() if cmax is None else cmax
        scaled = (data.astype(float) - bottom) * (high - low) / (top - bottom) + low
        return Image.fromarray(scaled.astype(np.int32))
    if mode not in (None, "L", "P"):
        raise ValueError(f"Mode {mode!r} does not suit an array of two dimensions.")
    picture = Image.fromarray(bytescale(data, cmin, cmax, high, low))
    if pal is not None or mode == "P":
        palette = np.repeat(np.arange(256), 3) if pal is None else pal
        picture.putpalette(np.asarray(palette, np.uint8).tobytes())
    return picture


def _in_colour(data: Array, mode: str | None, axis: int | None) -> Image.Image:
    if data.ndim != 3 or not {3, 4} & set(data.shape):
        raise ValueError(
            "'arr' does not have a suitable array shape for any mode: a picture has two "
            f"dimensions, or a third of 3 or 4 channels, but the shape is {data.shape}."
        )
    if axis is None:
        axis = data.shape.index(3 if 3 in data.shape else 4)
    data = np.moveaxis(data, axis, -1)
    height, width, channels = data.shape
    mode = mode or ("RGB" if channels == 3 else "RGBA")
    if _CHANNELS.get(mode) != channels:
        raise ValueError(f"Mode {mode!r} does not suit {channels} channels.")
    return Image.frombytes(mode, (width, height), data.tobytes())


def fromimage(im: Image.Image, flatten: bool = False, mode: str | None = None) -> Array:
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    if mode not in (None, im.mode):
        im = im.convert(mode)
    if flatten or im.mode == "1":
        im = im.convert("F" if flatten else "L")
    return np.array(im)


def imread(name: str | IO[bytes], flatten: bool = False, mode: str | None = None) -> Array:
    with Image.open(name) as picture:
        return fromimage(picture, flatten, mode)


def imsave(name: str | IO[bytes], arr: npt.ArrayLike, format: str | None = None) -> None:
    toimage(arr, channel_axis=2).save(name, format)


def imresize(
    arr: npt.ArrayLike,
    size: float | Sequence[int],
    interp: str = "bilinear",
    mode: str | None = None,
) -> Array:
    """`size` is a percentage if an integer, a factor if a float, or else height and width."""
    picture = toimage(arr, mode=mode)
    if isinstance(size, Sequence | np.ndarray):
        width, height = size[1], size[0]
    else:
        factor = size / 100 if isinstance(size, numbers.Integral) else size
        width, height = (int(side * factor) for side in picture.size)
    return fromimage(picture.resize((int(width), int(height)), _RESAMPLING[interp]))


def imrotate(arr: npt.ArrayLike, angle: float, interp: str = "bilinear") -> Array:
    return fromimage(toimage(arr).rotate(angle, _RESAMPLING[interp]))


def imfilter(arr: npt.ArrayLike, ftype: str) -> Array:
    if not hasattr(ImageFilter, ftype.upper()):
        raise ValueError(f"Unknown filter type {ftype!r}: it must name one in PIL.ImageFilter.")
    return fromimage(toimage(arr).filter(getattr(ImageFilter, ftype.upper())))


def getsize(
    self: ImageFont.FreeTypeFont, text: str, *args: Any, **kwargs: Any
) -> tuple[float, ...]:
    return self.getbbox(text, *args, **kwargs)[2:]


def textsize(
    self: ImageDraw.ImageDraw, text: str, font: Any = None, **kwargs: Any
) -> tuple[float, ...]:
    return self.textbbox((0, 0), text, font, **kwargs)[2:]
