"""The signed distance from a point to an object: negative inside, positive outside."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numpy.typing import NDArray

from attr_eval.storage.digests import read_digest

THIS_SOURCE = read_digest(Path(__file__))[:8]
Array = NDArray[Any]

BOX, ELLIPSOID, CYLINDER, TORUS, TUBE, LATHE, SLAB = range(7)
ADD, CARVE, PAINT = range(3)
ACTIONS = {"add": ADD, "carve": CARVE, "paint": PAINT}

SOLID = np.dtype(
    [
        ("kind", "i8"),
        ("sign", "f8"),  # -1 for a solid that is cut away.
        ("to_local", "f8", (3, 4)),
        ("stretch", "f8"),
        ("size", "f8", 4),
        ("shell", "f8"),
        ("start", "i8"),  # A tube's rows of `points`.
        ("stop", "i8"),
        ("chart", "i8"),  # A lathe's or a slab's entry in `charts`,
        ("window", "f8", 4),  # and the left, bottom, width and height that it covers.
    ]
)
PART = np.dtype(
    [
        ("start", "i8"),  # Its rows of `solids`.
        ("stop", "i8"),
        ("action", "i8"),
        ("blend", "f8"),
        ("paint", "f8", 4),  # Red, green, blue, and the weight of the tested color.
        ("gloss", "f8"),
    ]
)

# Space is cut into cells that each list the parts near them. Distances under BAND are exact.
CELLS = 40
REACH = 1.25
CELL = 2 * REACH / CELLS
CELL_RADIUS = CELL * math.sqrt(3) / 2
BAND = 0.11
MAX_BLEND = 0.6
CHART_SIDE = 256
FAR = 1e3


class Geometry(NamedTuple):
    solids: Array
    points: Array
    charts: Array  # Distances to each flat outline, on a grid: quicker than visiting its edges.


class Scene(NamedTuple):
    parts: Array
    geometry: Geometry
    clearance: Array  # For each cell, a distance that is free all around it.
    first_near: Array  # For each cell, where its rows of `near` start.
    near: Array


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile once per machine. Kernels allocate nothing, so they skip reference counting."""
    # Numba watches only a kernel's own file, yet those in tracer.py hold copies of the ones here.
    function.__qualname__ += f"_{THIS_SOURCE}"
    options = {"nogil": True, "fastmath": True, "error_model": "numpy", "_nrt": False}
    return cast(Function, numba.njit(cache=True, forceinline=True, **options)(function))


def index_scene(parts: Array, geometry: Geometry) -> Scene:
    clearance = np.empty(CELLS**3)
    is_near = np.zeros((CELLS**3, len(parts)), dtype=np.bool_)
    _find_near_parts(parts, geometry, clearance, is_near)
    first_near = np.concatenate([[0], np.cumsum(is_near.sum(axis=1))])
    near = np.nonzero(is_near)[1].astype(np.int32)
    return Scene(parts, geometry, clearance, first_near, near)


@kernel
def _find_near_parts(parts: Array, geometry: Geometry, clearance: Array, is_near: Array) -> None:
    blend = 0.0
    for part in parts:
        blend = max(blend, part.blend)
    clearance[:] = FAR
    for index, part in enumerate(parts):
        # A blend pulls the surface out by a quarter of its width, and feels parts that far away.
        reach = BAND + CELL_RADIUS + (blend if part.action != PAINT else -BAND / 2)
        for column in range(CELLS * CELLS):
            x = (column // CELLS + 0.5) * CELL - REACH
            y = (column % CELLS + 0.5) * CELL - REACH
            gap = 0.0
            for layer in range(CELLS):
                cell = column * CELLS + layer
                gap -= CELL
                if gap < reach + 0.2:  # Further out, the last distance less the step will do.
                    gap = _part_distance(part, geometry, x, y, (layer + 0.5) * CELL - REACH)
                is_near[cell, index] = gap < reach
                if part.action == ADD:
                    clearance[cell] = min(clearance[cell], gap - CELL_RADIUS - blend / 2)


@kernel
def _cell_at(x: float, y: float, z: float) -> int:
    i = min(max(int((x + REACH) / CELL), 0), CELLS - 1)
    j = min(max(int((y + REACH) / CELL), 0), CELLS - 1)
    k = min(max(int((z + REACH) / CELL), 0), CELLS - 1)
    return (i * CELLS + j) * CELLS + k


@kernel
def distance(scene: Scene, x: float, y: float, z: float) -> float:
    cell = _cell_at(x, y, z)
    if scene.clearance[cell] > BAND:
        return float(scene.clearance[cell])
    nearest = FAR
    for row in range(scene.first_near[cell], scene.first_near[cell + 1]):
        part = scene.parts[scene.near[row]]
        if part.action != PAINT:
            gap = _part_distance(part, scene.geometry, x, y, z)
            if part.action == ADD:
                nearest = _soft_min(nearest, gap, part.blend)
            else:
                nearest = -_soft_min(-nearest, gap, part.blend)
    return min(nearest, BAND)


@kernel
def part_at(scene: Scene, x: float, y: float, z: float) -> int:
    """Which part gives a point on the surface its color."""
    cell = _cell_at(x, y, z)
    nearest, owner = FAR, 0
    for row in range(scene.first_near[cell], scene.first_near[cell + 1]):
        part = scene.parts[scene.near[row]]
        gap = _part_distance(part, scene.geometry, x, y, z)
        if part.action == CARVE:
            nearest = max(nearest, -gap)
        elif gap < (nearest if part.action == ADD else 0):
            owner = scene.near[row]
            if part.action == ADD:
                nearest = gap
    return owner


@kernel
def _soft_min(first: float, second: float, width: float) -> float:
    overlap = width - abs(first - second)
    return min(first, second) - (overlap * overlap / (4 * width) if overlap > 0 else 0.0)


@kernel
def _part_distance(part: Any, geometry: Geometry, x: float, y: float, z: float) -> float:
    gap = -FAR
    for index in range(part.start, part.stop):
        solid = geometry.solids[index]
        to_local = solid.to_local
        local = _solid_distance(
            solid,
            geometry,
            to_local[0, 0] * x + to_local[0, 1] * y + to_local[0, 2] * z + to_local[0, 3],
            to_local[1, 0] * x + to_local[1, 1] * y + to_local[1, 2] * z + to_local[1, 3],
            to_local[2, 0] * x + to_local[2, 1] * y + to_local[2, 2] * z + to_local[2, 3],
        )
        if solid.shell > 0:
            local = abs(local) - solid.shell / 2
        gap = max(gap, solid.sign * solid.stretch * local)
    return gap


@kernel
def _solid_distance(solid: Any, geometry: Geometry, x: float, y: float, z: float) -> float:
    a: float = solid.size[0]
    b: float = solid.size[1]
    c: float = solid.size[2]
    d: float = solid.size[3]
    if solid.kind == BOX:
        return _past_edges(abs(x) - a + d, abs(y) - b + d, abs(z) - c + d) - d
    if solid.kind == CYLINDER:
        return _past_edges(length(x, 0.0, z) - a + c, abs(y) - b + c, -FAR) - c
    if solid.kind == ELLIPSOID:
        scaled = length(x / a, y / b, z / c)
        slope = length(x / (a * a), y / (b * b), z / (c * c))
        rate = scaled / (slope + 1e-18)
        # Deep inside, this estimate runs high, and a ray would step through a hollow one's wall.
        return (scaled - 1) * (rate if scaled > 1 else min(rate, 1.5 * min(a, b, c)))
    if solid.kind == TORUS:
        if d * abs(x) > c * y:  # Past the end of the arc.
            return length(abs(x) - a * c, y - a * d, z) - b
        return length(length(x, y, 0.0) - a, 0.0, z) - b
    if solid.kind == TUBE:
        return _tube_distance(geometry.points, solid.start, solid.stop, x, y, z)
    if solid.kind == LATHE:
        return _read_chart(solid, geometry.charts, length(x, 0.0, z), y)
    flat = _read_chart(solid, geometry.charts, x, y)
    return _past_edges(flat + b, abs(z) - a + b, -FAR) - b


@kernel
def length(x: float, y: float, z: float) -> float:
    return math.sqrt(x * x + y * y + z * z)


@kernel
def _past_edges(x: float, y: float, z: float) -> float:
    """Combine the distances past up to three faces that meet at right angles."""
    return length(max(x, 0.0), max(y, 0.0), max(z, 0.0)) + min(max(x, y, z), 0.0)


@kernel
def _tube_distance(points: Array, start: int, stop: int, x: float, y: float, z: float) -> float:
    nearest = FAR
    for row in range(start, stop - 1):
        px, py, pz = x - points[row, 0], y - points[row, 1], z - points[row, 2]
        dx = points[row + 1, 0] - points[row, 0]
        dy = points[row + 1, 1] - points[row, 1]
        dz = points[row + 1, 2] - points[row, 2]
        squared = dx * dx + dy * dy + dz * dz + 1e-18
        along = (px * dx + py * dy + pz * dz) / squared
        taper = points[row + 1, 3] - points[row, 3]
        if taper != 0:
            # The nearest point of a cone lies towards its wide end. Ignoring that leaves ribs.
            aside = length(px - along * dx, py - along * dy, pz - along * dz)
            along += taper * aside / math.sqrt(squared * max(squared - taper * taper, 1e-18))
        along = min(max(along, 0.0), 1.0)
        radius = points[row, 3] + along * taper
        nearest = min(nearest, length(px - along * dx, py - along * dy, pz - along * dz) - radius)
    return nearest


@kernel
def _read_chart(solid: Any, charts: Array, x: float, y: float) -> float:
    x, y, width, height = x - solid.window[0], y - solid.window[1], solid.window[2], solid.window[3]
    near_x, near_y = min(max(x, 0.0), width), min(max(y, 0.0), height)
    across, up = near_x / width * (CHART_SIDE - 1), near_y / height * (CHART_SIDE - 1)
    i, j, chart = min(int(across), CHART_SIDE - 2), min(int(up), CHART_SIDE - 2), solid.chart
    left = charts[chart, i, j] + (charts[chart, i, j + 1] - charts[chart, i, j]) * (up - j)
    right = charts[chart, i + 1, j]
    right += (charts[chart, i + 1, j + 1] - right) * (up - j)
    gap: float = left + (right - left) * (across - i)
    return gap if x == near_x and y == near_y else length(gap, x - near_x, y - near_y)


@kernel
def draw_chart(outline: Array, revolved: bool, xs: Array, ys: Array, chart: Array) -> None:
    """Fill `chart` with the distance from each (x, y) to the closed outline."""
    for i, x in enumerate(xs):
        chart[i, :] = FAR * FAR * FAR
        for corner in range(len(outline)):
            x0, y0 = outline[corner - 1, 0], outline[corner - 1, 1]
            dx, dy = outline[corner, 0] - x0, outline[corner, 1] - y0
            # An edge on the axis of a revolved profile lies inside the solid, not on its surface.
            if not (revolved and dx == 0 and x0 == 0):
                per_length = 1 / (dx * dx + dy * dy + 1e-18)
                for j in range(len(ys)):
                    along = min(max(((x - x0) * dx + (ys[j] - y0) * dy) * per_length, 0.0), 1.0)
                    squared = (x - x0 - along * dx) ** 2 + (ys[j] - y0 - along * dy) ** 2
                    chart[i, j] = min(chart[i, j], squared)
        for j in range(len(ys)):
            chart[i, j] = math.sqrt(chart[i, j])
        for corner in range(len(outline)):  # Each edge crossed on the way up flips the side.
            x0, y0, x1 = outline[corner - 1, 0], outline[corner - 1, 1], outline[corner, 0]
            if (x0 > x) != (x1 > x):
                crossing = y0 + (outline[corner, 1] - y0) * (x - x0) / (x1 - x0)
                for j in range(len(ys)):
                    chart[i, j] *= -1 if ys[j] > crossing else 1
