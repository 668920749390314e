"""March rays at a scene, and light what they hit."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from attr_eval.stimuli.rendering.field import (
    BAND,
    REACH,
    Array,
    Scene,
    distance,
    kernel,
    length,
    part_at,
)

EYE_DISTANCE = 7.0
MAX_STEPS = 200
SAMPLES = 2  # Along each side of a pixel.
MISS = -1.0
TILE_BUMPS, TILE_SIDE = 6, 64
# Of a traced pixel: the light from parts with a fixed color, the light that takes the tested
# color, and how much of the pixel the object covers.
RED, GREEN, BLUE, TINT, COVER = range(5)

Vector = tuple[float, float, float]


class Surface(NamedTuple):
    bump_height: float
    bump_frequency: float
    bump_tile: Array


class View(NamedTuple):
    axes: Array  # Rows: the camera's right, up and back, in the object's frame.
    x: float  # The middle of the frame, on the plane through the object's middle.
    y: float
    side: float


@cache
def bump_tile() -> Array:
    """Heights from 0 to 1 of round bumps in a block of space that repeats without a seam."""
    rng = np.random.default_rng(0)
    lattice = np.indices((TILE_BUMPS,) * 3).reshape(3, -1).T
    centers = (lattice + rng.uniform(0.2, 0.8, lattice.shape)) * TILE_SIDE / TILE_BUMPS
    offsets = np.abs(np.arange(TILE_SIDE) - centers[..., None])
    squares = (np.minimum(offsets, TILE_SIDE - offsets) * TILE_BUMPS / TILE_SIDE) ** 2
    nearest = np.full((TILE_SIDE,) * 3, np.inf, dtype=np.float32)
    for x, y, z in squares.astype(np.float32):
        np.minimum(nearest, x[:, None, None] + y[:, None] + z, out=nearest)
    return np.clip(1 - nearest / 0.68**2, 0, 1)


@kernel
def _bump_at(surface: Surface, x: float, y: float, z: float) -> float:
    scale = surface.bump_frequency * TILE_SIDE / TILE_BUMPS
    x, y, z = (x + 8) * scale, (y + 8) * scale, (z + 8) * scale
    i, j, k = int(x), int(y), int(z)
    height = 0.0
    for di in range(2):
        for dj in range(2):
            weight = (1 - abs(x - i - di)) * (1 - abs(y - j - dj))
            row, column = (i + di) & (TILE_SIDE - 1), (j + dj) & (TILE_SIDE - 1)
            front = surface.bump_tile[row, column, k & (TILE_SIDE - 1)]
            back = surface.bump_tile[row, column, (k + 1) & (TILE_SIDE - 1)]
            height += weight * (front + (back - front) * (z - k))
    return height * surface.bump_height


@kernel
def _gap(scene: Scene, surface: Surface, point: Vector) -> float:
    gap = distance(scene, *point)
    if surface.bump_height == 0 or gap > BAND:
        return gap - surface.bump_height
    # Bumps only ever add, so that they cannot eat through a thin part.
    return gap - _bump_at(surface, *point)


@kernel
def _moved(point: Vector, direction: Vector, by: float) -> Vector:
    return point[0] + direction[0] * by, point[1] + direction[1] * by, point[2] + direction[2] * by


@kernel
def _dot(first: Vector, second: Vector) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@kernel
def _unit(vector: Vector) -> Vector:
    return _moved((0.0, 0.0, 0.0), vector, 1 / (length(*vector) + 1e-30))


@kernel
def _from_camera(view: View, x: float, y: float, z: float) -> Vector:
    axes = view.axes
    return (
        axes[0, 0] * x + axes[1, 0] * y + axes[2, 0] * z,
        axes[0, 1] * x + axes[1, 1] * y + axes[2, 1] * z,
        axes[0, 2] * x + axes[1, 2] * y + axes[2, 2] * z,
    )


@kernel
def _ray(view: View, across: float, down: float) -> Vector:
    x, y = view.x + (across - 0.5) * view.side, view.y + (0.5 - down) * view.side
    return _unit(_from_camera(view, x, y, -EYE_DISTANCE))


@kernel
def _march(
    scene: Scene, surface: Surface, eye: Vector, ray: Vector, start: float, close: float
) -> float:
    """How far along the ray, from `start` on, it comes `close` to the surface; or MISS."""
    travelled, leave = start, 2 * EYE_DISTANCE
    for axis in range(3):
        slope = ray[axis] if abs(ray[axis]) > 1e-12 else 1e-12
        one, other = (-REACH - eye[axis]) / slope, (REACH - eye[axis]) / slope
        travelled, leave = max(travelled, min(one, other)), min(leave, max(one, other))
    # On the flank of a bump, the surface is nearer than the field says.
    stride = 1 / math.hypot(1, 3 * surface.bump_height * surface.bump_frequency)
    for _ in range(MAX_STEPS):
        if travelled > leave:
            return MISS
        gap = _gap(scene, surface, _moved(eye, ray, travelled))
        if gap < close:
            return travelled + max(gap, 0.0) * stride
        travelled += gap * stride
    return travelled


@kernel
def trace_outline(scene: Scene, surface: Surface, view: View, covered: Array) -> None:
    """Mark the pixels whose middle is within a third of a pixel of the object."""
    side = len(covered)
    eye = _from_camera(view, 0.0, 0.0, EYE_DISTANCE)
    for row in range(side):
        for column in range(side):
            ray = _ray(view, (column + 0.5) / side, (row + 0.5) / side)
            covered[row, column] = _march(scene, surface, eye, ray, 0.0, view.side / side / 3) > 0


@kernel
def _normal(scene: Scene, surface: Surface, point: Vector, step: float) -> Vector:
    slope = (0.0, 0.0, 0.0)
    for corner in ((1.0, -1.0, -1.0), (-1.0, 1.0, -1.0), (-1.0, -1.0, 1.0), (1.0, 1.0, 1.0)):
        slope = _moved(slope, corner, _gap(scene, surface, _moved(point, corner, step)))
    return _unit(slope)


@kernel
def _openness(scene: Scene, surface: Surface, point: Vector, normal: Vector) -> float:
    """From 1 on an open surface down towards 0 in a crease."""
    hidden = 0.0
    for reach in (0.03, 0.08):
        hidden += max(0.0, 1 - _gap(scene, surface, _moved(point, normal, reach)) / reach)
    return max(0.15, 1 - 0.42 * hidden)


@kernel
def _daylight(scene: Scene, surface: Surface, point: Vector, light: Vector) -> float:
    """How much of the main light reaches a point."""
    lit, travelled = 1.0, 0.03
    while travelled < 1.2 and lit > 0:
        gap = _gap(scene, surface, _moved(point, light, travelled))
        lit = min(lit, gap / min(0.25 * travelled, BAND / 2))
        travelled += max(gap, 0.02)
    lit = max(lit, 0.0)
    return lit * lit * (3 - 2 * lit)


@kernel
def trace(scene: Scene, surface: Surface, view: View, layers: Array) -> None:
    """Add the lit object to a (side, side, 5) array of zeros."""
    side = len(layers)
    pixel = view.side / side
    eye = _from_camera(view, 0.0, 0.0, EYE_DISTANCE)
    for row in range(side):
        for column in range(side):
            # One fat ray finds where all the pixel's samples can start, or that they all miss.
            middle = _ray(view, (column + 0.5) / side, (row + 0.5) / side)
            start = _march(scene, surface, eye, middle, 0.0, pixel)
            if start != MISS:
                _trace_pixel(scene, surface, view, layers, row, column, start - pixel)


@kernel
def _trace_pixel(
    scene: Scene, surface: Surface, view: View, layers: Array, row: int, column: int, start: float
) -> None:
    side = len(layers)
    pixel = view.side / side
    eye = _from_camera(view, 0.0, 0.0, EYE_DISTANCE)
    key = _unit(_from_camera(view, -0.45, 0.62, 0.66))
    fill = _unit(_from_camera(view, 0.75, 0.05, 0.65))
    up = _from_camera(view, 0.0, 1.0, 0.0)
    lit_depth, openness, daylight = MISS, 1.0, 1.0
    for sample in range(SAMPLES**2):
        across, down = (sample % SAMPLES + 0.5) / SAMPLES, (sample // SAMPLES + 0.5) / SAMPLES
        ray = _ray(view, (column + across) / side, (row + down) / side)
        depth = _march(scene, surface, eye, ray, start, pixel / 8)
        if depth == MISS:
            continue
        point = _moved(eye, ray, depth)
        normal = _normal(scene, surface, point, max(pixel / 4, 0.003))
        if abs(depth - lit_depth) > 3 * pixel:  # Soft light hardly changes within a pixel.
            lit_depth = depth
            openness = _openness(scene, surface, point, normal)
            daylight = _daylight(scene, surface, _moved(point, normal, 0.015), key)

        # Paint lies on the surface under the bumps.
        base = _moved(point, normal, -distance(scene, *point))
        part = scene.parts[part_at(scene, *base)]
        diffuse = (0.25 + 0.11 * _dot(normal, up) + 0.20 * max(_dot(normal, fill), 0.0)) * openness
        diffuse += 0.66 * max(_dot(normal, key), 0.0) * (0.2 + 0.8 * daylight)
        facing = -_dot(normal, ray)
        mirrored = _moved(ray, normal, 2 * facing)
        glint = max(_dot(mirrored, key), 0.0) ** (5 + 45 * part.gloss) * daylight
        glint += 0.25 * max(_dot(mirrored, fill), 0.0) ** 24 * openness
        # Highlights keep some of the paint's color, or a flat face that catches one would lose it.
        diffuse += 0.5 * part.gloss * glint
        shine = part.gloss * (0.4 * glint + 0.3 * (1 - max(facing, 0.0)) ** 4 * openness)
        for channel in (RED, GREEN, BLUE):
            layers[row, column, channel] += (part.paint[channel] * diffuse + shine) / SAMPLES**2
        layers[row, column, TINT] += part.paint[TINT] * diffuse / SAMPLES**2
        layers[row, column, COVER] += 1 / SAMPLES**2


@kernel
def tint(layers: Array, color: Array, background: Array, to_level: Array, pixels: Array) -> None:
    """Fill `pixels` with the traced object in one color. `to_level` maps light to 0..255."""
    top = len(to_level) - 1
    for row in range(len(layers)):
        for column in range(len(layers)):
            cover = layers[row, column, COVER]
            for channel in (RED, GREEN, BLUE):
                level = (1 - cover) * background[channel]
                if cover > 0:
                    light = (
                        layers[row, column, channel] + layers[row, column, TINT] * color[channel]
                    )
                    level += cover * to_level[int(min(light / cover, 1.0) * top)]
                pixels[row, column, channel] = int(level + 0.5)
