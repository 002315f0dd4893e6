"""The one visual style. It is set on each figure, never on matplotlib's global state."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, BLACK = "#CC79A7", "#56B4E9", "#F0E442", "#222222"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, BLACK)
GREY, LIGHT_GREY = "#6B6B6B", "#DDDDDD"
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"

WIDTH = 7.0
FONT_SIZE = 9
_LABEL_LENGTH = 32
_ROW_HEIGHT = 0.27
_UNPRINTABLE = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_OFF_SCREEN = ContextVar("off_screen", default=False)


def colors(count: int) -> list[Any]:
    """Return `count` colours: the palette, a larger one, or an even ramp."""
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    from matplotlib import colormaps

    paired = colormaps["tab20"]
    if count <= paired.N:
        # Its dark shades first, then the light ones.
        return [paired(index) for index in (*range(0, paired.N, 2), *range(1, paired.N, 2))][:count]
    return [colormaps[SEQUENTIAL](index / (count - 1)) for index in range(count)]


def plain(text: object) -> str:
    """Escape text so that matplotlib does not read it as mathematics."""
    return str(text).replace("$", r"\$")


def label(name: object, length: int = _LABEL_LENGTH) -> str:
    """Return a user's name as one line of plain text, shortened in the middle if it is long."""
    # Control characters have no glyph, and SVG cannot hold them.
    text = " ".join(_UNPRINTABLE.sub(" ", str(name)).split())
    if len(text) > length:
        tail = (length - 1) // 2
        text = f"{text[: length - 1 - tail]}…{text[-tail:]}"
    return plain(text)


def wrapped(text: str, width: int, max_lines: int) -> str:
    """Return a user's text as plain text in at most `max_lines` lines of `width` characters."""
    lines = textwrap.wrap(text, width, max_lines=max_lines, placeholder="…", break_on_hyphens=False)
    return "\n".join(label(line, width) for line in lines)


def height_for(n_rows: int) -> float:
    """Return the height in inches of a chart with `n_rows` labelled bars."""
    return 1.4 + _ROW_HEIGHT * max(n_rows, 3)


@contextmanager
def off_screen() -> Iterator[None]:
    """Keep the figures made meanwhile away from pyplot, so that no window or cell shows them."""
    token = _OFF_SCREEN.set(True)
    try:
        yield
    finally:
        _OFF_SCREEN.reset(token)


def new_figure(width: float = WIDTH, height: float = 4.0) -> Figure:
    """Return a pyplot figure, for a plot of several panels; pass each panel to `style`."""
    if _OFF_SCREEN.get():
        from matplotlib.figure import Figure

        return Figure(figsize=(width, height), layout="constrained")
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained")


def axes(ax: Axes | None, width: float = WIDTH, height: float = 4.0) -> Axes:
    """Return the user's axes, or those of a new figure."""
    return new_figure(width, height).add_subplot() if ax is None else ax


def style(
    ax: Axes,
    *,
    title: str = "",
    xlabel: str = "",
    ylabel: str = "",
    grid: Literal["x", "y", "both"] | None = None,
) -> Axes:
    """Apply the style. Pass users' names through `label` or `plain` first."""
    ax.set_title(title, loc="left", fontsize=FONT_SIZE + 2, fontweight="bold")
    ax.set_xlabel(xlabel, fontsize=FONT_SIZE)
    ax.set_ylabel(ylabel, fontsize=FONT_SIZE)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(labelsize=FONT_SIZE, color=GREY)
    if grid is not None:
        ax.grid(axis=grid, color=LIGHT_GREY, linewidth=0.6)
        ax.set_axisbelow(True)
    return ax


def label_rows(ax: Axes, names: Sequence[object], length: int = _LABEL_LENGTH) -> None:
    """Name the rows at y = 0, 1, ... of a horizontal chart, the first at the top."""
    ax.set_yticks(range(len(names)), [label(name, length) for name in names])
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def legend(
    ax: Axes, handles: Iterable[Artist | Any], names: Iterable[object], **options: Any
) -> None:
    """Add a legend, by default to the right of the axes, where it hides no data."""
    if "loc" not in options:
        options |= {"loc": "upper left", "bbox_to_anchor": (1.0, 1.0)}
    handles = list(handles)
    # matplotlib drops names that start with an underscore, unless they are set afterwards.
    box = ax.legend(
        handles,
        [" "] * len(handles),
        frameon=False,
        fontsize=FONT_SIZE,
        title_fontsize=FONT_SIZE,
        **options,
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(label(name))
