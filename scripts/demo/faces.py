"""A talking face drawn from shaded ellipses. It is no real person's."""

from dataclasses import dataclass

import cv2
import numpy as np

SIZE = 192
_FINE = 3  # drawn this much larger, then shrunk, for smooth edges


@dataclass(frozen=True)
class Looks:
    skin: np.ndarray
    hair: np.ndarray
    wall: np.ndarray
    shirt: np.ndarray
    face_width: float
    eye_gap: float

    @classmethod
    def random(cls, generator: np.random.Generator) -> Looks:
        return cls(
            skin=np.array([236, 192, 165]) * generator.uniform(0.62, 1.04),
            hair=np.array([70, 48, 32]) * generator.uniform(0.3, 1.5),
            wall=generator.uniform(130, 215) + generator.uniform(-15, 15, 3),
            shirt=generator.uniform(40, 160, 3),
            face_width=generator.uniform(42, 47),
            eye_gap=generator.uniform(18, 20),
        )


@dataclass(frozen=True)
class Expression:
    smile: float = 0.0  # from -1, a frown, to 1
    mouth_open: float = 0.0
    eyes_open: float = 1.0
    gaze_down: float = 0.0
    shift: tuple[float, float] = (0.0, 0.0)  # pixels
    tilt_degrees: float = 0.0


def draw_face(looks: Looks, expression: Expression) -> np.ndarray:
    """An RGB picture of SIZE x SIZE."""
    canvas = np.empty((SIZE * _FINE, SIZE * _FINE, 3), np.uint8)
    canvas[:] = looks.wall
    _draw_head(canvas, looks)
    for side in (-1, 1):
        _draw_eye(canvas, looks, expression, side)
    _draw_mouth(canvas, looks, expression)
    motion = cv2.getRotationMatrix2D(
        (SIZE * _FINE / 2, SIZE * _FINE * 0.8), expression.tilt_degrees, 1
    )
    motion[:, 2] += np.array(expression.shift) * _FINE
    moved = cv2.warpAffine(canvas, motion, canvas.shape[:2], borderMode=cv2.BORDER_REPLICATE)
    small = cv2.resize(moved, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (0, 0), 0.6)


def _draw_head(canvas: np.ndarray, looks: Looks) -> None:
    width, skin = looks.face_width, looks.skin
    _ellipse(canvas, 0, 108, 80, 38, looks.shirt)
    _ellipse(canvas, 0, 56, 21, 28, skin * 0.75)
    _ellipse(canvas, 0, -20, width + 6, 52, looks.hair)
    for side in (-1, 1):
        _ellipse(canvas, side * width, 0, 6, 12, skin * 0.8)
    for depth in np.linspace(0, 1, 14):
        _ellipse(
            canvas,
            0,
            2,
            width * (1 - 0.6 * depth),
            60 * (1 - 0.5 * depth),
            skin * (0.8 + 0.2 * depth**0.5),
        )
    _ellipse(canvas, 0, -54, width * 0.85, 14, looks.hair)
    _ellipse(canvas, 0, 13, 10, 6, skin * 0.8)
    _ellipse(canvas, 0, 3, 4, 13, skin * 1.03)
    for side in (-1, 1):
        _ellipse(canvas, side * 5, 16, 2.6, 1.5, skin * 0.4)


def _draw_eye(canvas: np.ndarray, looks: Looks, expression: Expression, side: int) -> None:
    x, y, height = side * looks.eye_gap, -10, max(0.5, 4.6 * expression.eyes_open)
    _ellipse(canvas, x, y - 1, 12, 8, looks.skin * 0.84)
    _ellipse(canvas, x, y - 12, 12, 2.2, looks.hair, tilt=side * (4 - 8 * min(0, expression.smile)))
    _ellipse(canvas, x, y - 0.6, 9.8, height + 1, looks.hair * 0.6)
    eyeball, opening = np.full_like(canvas, 238), np.zeros_like(canvas)
    _ellipse(eyeball, x, y + 2 * expression.gaze_down, 4.2, 4.2, looks.hair)
    _ellipse(eyeball, x, y + 2 * expression.gaze_down, 1.8, 1.8, np.zeros(3))
    _ellipse(opening, x, y, 9, height, np.full(3, 255))
    np.copyto(canvas, eyeball, where=opening > 127)


def _draw_mouth(canvas: np.ndarray, looks: Looks, expression: Expression) -> None:
    across = np.linspace(-1, 1, 25)
    x = across * (15 + 4 * expression.smile)
    middle = 33 - 6 * expression.smile * (across**2 - 0.4)
    bulge, gap = 1 - across**2, 0.6 + 6 * expression.mouth_open
    for above, below, colour in (
        (3.5, 4.5 + gap, looks.skin * [0.8, 0.52, 0.55]),
        (0.3, gap, np.array([55, 20, 22])),
    ):
        top, bottom = (np.column_stack([x, middle + edge * bulge]) for edge in (-above, below))
        outline = (np.vstack([top, bottom[::-1]]) + SIZE / 2) * _FINE
        cv2.fillPoly(canvas, [outline.round().astype(np.int32)], colour.tolist(), cv2.LINE_AA)


def _ellipse(
    canvas: np.ndarray, x: float, y: float, a: float, b: float, colour: np.ndarray, tilt: float = 0
) -> None:
    box = ((x + SIZE / 2) * _FINE, (y + SIZE / 2) * _FINE), (2 * a * _FINE, 2 * b * _FINE), tilt
    cv2.ellipse(canvas, box, np.clip(colour, 0, 255).tolist(), -1, cv2.LINE_AA)
