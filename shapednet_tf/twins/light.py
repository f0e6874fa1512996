"""One lamp and the glow of the room: how they shade a body, and the shadow it casts."""

from dataclasses import dataclass

import cv2
import numpy as np

from shapednet_tf.twins.camera import Camera
from shapednet_tf.twins.look import Look
from shapednet_tf.twins.raycast import Mesh, splat
from shapednet_tf.twins.template import unit

HEM_SOFTNESS_M = 0.004
SHADOW_CELL_M = 0.03


@dataclass(frozen=True)
class Light:
    """`direction` points at the lamp, which gives `share` of the light."""

    direction: np.ndarray
    share: float
    softness_m: float


def draw_light(spread: float, rng: np.random.Generator) -> Light:
    """`spread` runs from 0, always the same soft frontal lamp, to 1, any lamp before the person."""
    around, above = np.radians([0, 35] + spread * rng.uniform(-1, 1, 2) * [65, 25])
    direction = np.array([np.sin(around) * np.cos(above), -np.cos(around) * np.cos(above), np.sin(above)])
    return Light(direction, 0.5 + spread * rng.uniform(-0.2, 0.2), 0.07 + spread * rng.uniform(-0.045, 0.05))


def paint_person(picture: np.ndarray, camera: Camera, look: Look, vertices: np.ndarray, light: Light) -> None:
    mesh = Mesh(vertices, look.body.template.faces)
    normals = look.body.template.normals(vertices)
    to_camera = unit(camera.position - vertices)
    lit = np.where(mesh.blocked(vertices + 0.01 * normals, light.direction), 0.55, 1)
    lamp = np.clip(0.15 + 0.85 * normals @ light.direction, 0, 1) * lit
    glow = 0.62 + 0.12 * normals[:, 2] + 0.38 * (normals * to_camera).sum(1).clip(0)
    shade = (light.share * lamp + (1 - light.share) * glow) ** 0.8
    sheen = 36 * light.share * lit * (normals * unit(to_camera + light.direction)).sum(1).clip(0) ** 20
    skin = look.skin * shade[:, None] + sheen[:, None]
    values = np.column_stack([skin, shade, *(layer.depth_m / HEM_SOFTNESS_M for layer in look.layers)])

    def shader(seen: np.ndarray) -> np.ndarray:
        colour, shade, *depths = seen.T[:3].copy(), *seen.T[3:]
        for layer, depth in zip(look.layers, depths, strict=True):
            colour += (depth + 0.5).clip(0, 1) * (layer.colour.astype(np.float32)[:, None] * shade - colour)
        return colour.T.clip(0, 255)

    mesh.draw(picture, camera, values.astype(np.float32), shader)


def paint_silhouette(picture: np.ndarray, camera: Camera, look: Look, vertices: np.ndarray) -> None:
    white = np.full_like(vertices, 255)
    Mesh(vertices, look.body.template.faces).draw(picture, camera, white, lambda seen: seen)


def cast_shadow(
    picture: np.ndarray, camera: Camera, vertices: np.ndarray, light: Light, wall_m: float
) -> None:
    """Darken the floor, and the wall at y = `wall_m`, where the body hides the lamp."""
    travel = np.minimum(vertices[:, 2] / light.direction[2], (vertices[:, 1] - wall_m) / light.direction[1])
    cast = vertices - travel[:, None] * light.direction
    soles = vertices[vertices[:, 2] < 0.1] * [1, 1, 0]
    cell_px = SHADOW_CELL_M * camera.focal_px / np.linalg.norm(camera.position)
    shadows = []
    for points, darkness, softness_m in ((cast, 0.4 * light.share, light.softness_m), (soles, 0.45, 0.025)):
        shadow = splat(camera.project(points), camera.size, cell_px).astype(np.float32)
        shadows.append(darkness * cv2.GaussianBlur(shadow, (0, 0), softness_m / SHADOW_CELL_M))
    dim(picture, 255 * (1 - shadows[0]) * (1 - shadows[1]))


def dim(picture: np.ndarray, brightness: np.ndarray) -> None:
    """Multiply `picture` by a coarse map, in which 255 changes nothing."""
    full = cv2.resize(brightness.astype(np.uint8), picture.shape[1::-1])
    cv2.multiply(picture, cv2.cvtColor(full, cv2.COLOR_GRAY2RGB), dst=picture, scale=1 / 255)
