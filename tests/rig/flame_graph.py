"""Draws profiles as flame graphs, side by side and to one scale."""

import tempfile
from collections import defaultdict
from html import escape
from zlib import crc32

from .cache import run

WIDTH, MARGIN, ROW, HEADING = 1400, 20, 22, 90
FONT_SIZE, LETTER_WIDTH = 13, 7.9
# As a part of the whole. Narrower frames are left out, except in the bottom row.
NARROWEST = 0.006


def boxes(stacks, total, left=0, depth=0):
    """The name, left edge, width and depth of each frame. A stack has its top frame first."""
    callers = defaultdict(list)
    for stack in filter(None, stacks):
        callers[stack[-1]].append(stack[:-1])
    for name, rest in sorted(callers.items()):
        width = len(rest) / total
        if width >= NARROWEST or not depth:
            yield name, left, width, depth
            yield from boxes(rest, total, left, depth + 1)
        left += width


def colour(name):
    if name == "[unknown]":
        return "#c4c8cc"
    if name.startswith("["):
        return "#f3d9ae"
    return f"hsl({8 + crc32(name.encode()) % 36},92%,64%)"


def text(x, y, size, words, style=""):
    return f'<text x="{x:.1f}" y="{y}" font-size="{size}" {style}>{escape(words)}</text>'


def frame(name, x, y, width):
    letters = int((width - 6) / LETTER_WIDTH)
    label = name if len(name) <= letters else f"{name[:letters - 1]}…" if letters > 3 else ""
    return (f'<rect x="{x:.1f}" y="{y}" width="{max(width - 1, 0.7 * width):.1f}" '
            f'height="{ROW - 1}" rx="2" fill="{colour(name)}"/>'
            + text(x + 3, y + ROW - 7, FONT_SIZE, label))


def draw(panels, path):
    """Each panel is a title, a line under it, and stacks."""
    graphs = [list(boxes(stacks, len(stacks))) for *_, stacks in panels]
    # The last panel has the true stacks. A few false ones that loop must not set the height.
    rows = 1 + max(depth for *_, depth in graphs[-1])
    height = HEADING + rows * ROW + MARGIN
    span = WIDTH / len(panels) - 2 * MARGIN
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for number, ((title, line, _), graph) in enumerate(zip(panels, graphs)):
        edge = MARGIN + number * (span + 2 * MARGIN)
        parts += [text(edge, 36, 26, title, 'font-weight="bold"'), text(edge, 64, 19, line)]
        parts += [frame(name, edge + left * span, height - MARGIN - (depth + 1) * ROW, width * span)
                  for name, left, width, depth in graph if depth < rows]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as svg:
        print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
              'font-family="DejaVu Sans">', *parts, "</svg>", file=svg, flush=True)
        run("rsvg-convert", "-o", path, svg.name)
