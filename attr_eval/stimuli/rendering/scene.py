"""Flatten a variant's parts into the arrays that the kernels read."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from attr_eval.stimuli.rendering import field, shapes
from attr_eval.stimuli.rendering.field import Scene
from attr_eval.stimuli.rendering.settings import rgb

Array = NDArray[Any]
TUBE_STEPS, OUTLINE_STEPS = 6, 20  # Straight pieces for each span of a smooth curve.
GAMMA = 2.2


class Primitive(NamedTuple):
    kind: int
    size: Sequence[float]  # Up to four numbers, whose meaning depends on the kind.
    low: Array  # The corners of a box around it, before it is placed.
    high: Array
    points: Array = np.empty((0, 4))
    charts: Array = np.empty((0, field.CHART_SIDE, field.CHART_SIDE))
    window: Sequence[float] = (0, 0, 0, 0)


def linear(color: str) -> Array:
    return np.array([(level / 255) ** GAMMA for level in rgb(color)])


def rotation(degrees: Sequence[float]) -> Array:
    """Turn about x, then y, then z, each anticlockwise as seen from the axis's positive end."""
    matrix = np.eye(3)
    for (first, second), angle in zip([(1, 2), (2, 0), (0, 1)], np.radians(degrees), strict=True):
        turn = np.eye(3)
        turn[first, first] = turn[second, second] = np.cos(angle)
        turn[second, first], turn[first, second] = np.sin(angle), -np.sin(angle)
        matrix = turn @ matrix
    return matrix


def build_scene(variant: shapes.Variant, stretch: float = 1) -> Scene:
    """Lay the parts out, `stretch` times as tall, so that they just fit the cube from -1 to 1."""
    taller = np.diag([1.0, stretch, 1.0, 1.0])
    placed = [
        (part, taller @ place) for part in variant.parts.values() for place in _placements(part)
    ]
    primitives = {
        id(solid): _primitive(solid)
        for part in variant.parts.values()
        for solid in (part, *part.cut, *part.within)
    }
    corners = np.concatenate(
        [
            _corners(part, primitives[id(part)], place)
            for part, place in placed
            if part.does == "add"
        ]
    )
    zoom = 2 / np.ptp(corners, axis=0).max()
    fit = _affine(np.eye(3) * zoom, -zoom * (corners.min(axis=0) + corners.max(axis=0)) / 2)

    counts = np.array([(len(each.points), len(each.charts)) for each in primitives.values()])
    offsets = dict(zip(primitives, counts.cumsum(axis=0) - counts, strict=True))
    solids: list[tuple[Any, ...]] = []
    parts = []
    for part, place in placed:
        first = len(solids)
        for solid, sign, to_world in _solids(part, fit @ place):
            kind, size, _, _, points, _, window = primitives[id(solid)]
            start, chart = offsets[id(solid)]
            # The least stretch, so that a distance is never overestimated.
            least = np.linalg.svd(to_world[:3, :3], compute_uv=False).min()
            to_local = np.linalg.inv(to_world)[:3]
            padded = [*size, 0, 0, 0, 0][:4]
            data = (start, start + len(points), chart, window)
            solids.append((kind, sign, to_local, least, padded, solid.shell, *data))
        color = linear(part.color) if part.color else np.zeros(3)
        tint = 0 if part.color else 1
        paint = np.array([*color, tint]) * part.shade**GAMMA
        action = field.ACTIONS[part.does]
        blend = min(part.blend * zoom, field.MAX_BLEND)
        parts.append((first, len(solids), action, blend, paint, part.gloss))
    geometry = field.Geometry(
        np.array(solids, dtype=field.SOLID),
        np.concatenate([primitive.points for primitive in primitives.values()]),
        np.concatenate([primitive.charts for primitive in primitives.values()]),
    )
    return field.index_scene(np.array(parts, dtype=field.PART), geometry)


def _solids(part: shapes.Solid, place: Array) -> Iterator[tuple[shapes.Solid, int, Array]]:
    """The part, then what trims it. A trim is placed in the part's own frame, so it moves along."""
    yield part, 1, place
    for sign, trims in ((-1, part.cut), (1, part.within)):
        for trim in trims:
            for inner in _placements(trim):
                yield trim, sign, place @ inner


def _placements(solid: shapes.Solid) -> list[Array]:
    stretch_and_turn = rotation(solid.rotate) @ np.diag(solid.scale)
    places = [_affine(stretch_and_turn, at) for at in solid.places]
    for repeat in solid.repeat:
        step = _affine(rotation(repeat.turn) * repeat.grow, repeat.step)
        steps = [np.linalg.matrix_power(step, copy) for copy in range(repeat.count)]
        places = [step @ place for step in steps for place in places]
    if solid.mirror:
        flip = np.diag([-1 if axis == solid.mirror else 1 for axis in "xyzw"])
        places += [flip @ place for place in places]
    return places


def _affine(matrix: Array, shift: Sequence[float] | Array) -> Array:
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = matrix, shift
    return affine


def _corners(solid: shapes.Solid, primitive: Primitive, place: Array) -> Array:
    ends = zip(primitive.low - solid.shell / 2, primitive.high + solid.shell / 2, strict=True)
    corners: Array = np.array(list(itertools.product(*ends))) @ place[:3, :3].T + place[:3, 3]
    return corners


def _primitive(solid: shapes.AnySolid) -> Primitive:
    match solid:
        case shapes.Sphere(radius=radius):
            return _centered(field.BOX, [radius] * 4, [radius] * 3)
        case shapes.Ellipsoid(radii=radii):
            return _centered(field.ELLIPSOID, radii, radii)
        case shapes.Box():
            half = [length / 2 for length in solid.size]
            return _centered(field.BOX, [*half, min(solid.round, *half)], half)
        case shapes.Cylinder(radius=radius, height=height):
            size = [radius, height / 2, min(solid.round, radius, height / 2)]
            return _centered(field.CYLINDER, size, [radius, height / 2, radius])
        case shapes.Torus(radius=radius):
            half_arc, tube = np.radians(solid.arc / 2), solid.thickness / 2
            size = [radius, tube, np.sin(half_arc), np.cos(half_arc)]
            return _centered(field.TORUS, size, [radius + tube, radius + tube, tube])
        case shapes.Tube():
            knots = np.column_stack([solid.path, np.broadcast_to(solid.radius, len(solid.path))])
            path = _spline(knots, TUBE_STEPS) if solid.smooth else knots
            centers, reach = path[:, :3], np.abs(path[:, 3:])
            low, high = (centers - reach).min(axis=0), (centers + reach).max(axis=0)
            return Primitive(field.TUBE, [], low, high, path)
        case shapes.Lathe():
            profile = np.array(solid.profile)
            if solid.smooth:
                profile = _spline(profile, OUTLINE_STEPS)
            (_, bottom), (radius, top) = profile.min(axis=0), profile.max(axis=0)
            low, high = np.array([-radius, bottom, -radius]), np.array([radius, top, radius])
            return _charted(Primitive(field.LATHE, [], low, high), profile)
        case shapes.Slab():
            outline = np.array(solid.outline)
            if solid.smooth:
                outline = _spline(outline, OUTLINE_STEPS, closed=True)
            depth = solid.depth / 2
            low, high = np.append(outline.min(0), -depth), np.append(outline.max(0), depth)
            size = [depth, min(solid.round, depth)]
            return _charted(Primitive(field.SLAB, size, low, high), outline)


def _centered(kind: int, size: Sequence[float], half: Sequence[float]) -> Primitive:
    return Primitive(kind, size, -np.array(half), np.array(half))


def _charted(primitive: Primitive, outline: Array) -> Primitive:
    revolved = primitive.kind == field.LATHE
    margin = 0.15 * np.ptp(outline, axis=0).max() + 1e-6
    low, high = outline.min(axis=0) - margin, outline.max(axis=0) + margin
    if revolved:
        low[0] = max(low[0], 0)
    xs, ys = np.linspace(low, high, field.CHART_SIDE).T.copy()
    charts = np.empty((1, field.CHART_SIDE, field.CHART_SIDE))
    field.draw_chart(outline, revolved, xs, ys, charts[0])
    return primitive._replace(charts=charts, window=[*low, *(high - low)])


def _spline(knots: Array, steps: int, closed: bool = False) -> Array:
    """A Catmull-Rom curve through the knots. A knot that is written twice stays a corner."""
    ends = [knots[-1:], knots[:2]] if closed else [knots[:1], knots[-1:]]
    padded = np.concatenate([ends[0], knots, ends[1]])
    t = np.arange(steps)[:, None] / steps
    spans = []
    for before, start, end, after in np.lib.stride_tricks.sliding_window_view(
        padded, 4, axis=0
    ).transpose(0, 2, 1):
        length = np.linalg.norm(end - start)
        if length == 0:
            continue
        # Tangents in proportion to the span, so that a short one beside a long one cannot loop.
        leave = (end - before) * length / (length + np.linalg.norm(start - before))
        arrive = (after - start) * length / (length + np.linalg.norm(after - end))
        curve = start + (end - start) * t**2 * (3 - 2 * t)
        curve += leave * t * (1 - t) ** 2 - arrive * t**2 * (1 - t)
        straight = np.allclose(leave, end - start) and np.allclose(arrive, end - start)
        spans.append(curve[:1] if straight else curve)
    return np.concatenate([*spans, knots[:1] if closed else knots[-1:]])
