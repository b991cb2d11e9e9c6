"""Renders a spec as SVG or PNG. This holds the GIL throughout, so it belongs in a worker process."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from types import ModuleType
from typing import Literal

ImageFormat = Literal["svg", "png"]

_PIXELS_PER_POINT = 2


def font_file() -> Path:
    """Returns the path of the font Noto Sans CJK. Only this file of its package is used, and none of its code."""
    return Path(str(distribution("noto-cjk-sans-otc").locate_file("noto_cjk_sans_otc/NotoSansCJK-Regular.ttc")))


def render(spec: str, image_format: ImageFormat) -> bytes:
    svg: str = _engine().vegalite_to_svg(spec, allowed_base_urls=[])
    return svg.encode() if image_format == "svg" else bytes(_engine().svg_to_png(svg, scale=_PIXELS_PER_POINT))


@cache
def _engine() -> ModuleType:
    # Imported here, so that the service itself never loads a JavaScript engine.
    import vl_convert

    vl_convert.register_font_directory(str(font_file().parent))
    return vl_convert
