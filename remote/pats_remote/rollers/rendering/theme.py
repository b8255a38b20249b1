"""Colors, icons and antialiased drawing primitives."""

import math
from collections.abc import Sequence
from itertools import product

import pygame
from pygame import Color, Rect, Surface

from pats_remote.rollers.rendering.text import RGB

BACKGROUND_STOPS = [(74, 20, 26), (52, 13, 18), (38, 10, 14), (24, 7, 10)]
ACTIVE_BORDER_STOPS = [(250, 226, 160), (196, 150, 70), (244, 210, 130), (150, 106, 44), (206, 164, 84)]
BORDER_STOPS = [(132, 104, 64), (84, 62, 36), (112, 86, 50), (62, 44, 26), (88, 66, 38)]
LEVER_STOPS = [(96, 96, 102), (240, 240, 244), (160, 160, 168), (66, 66, 72)]
DISPLAY_STOPS = [(6, 5, 5), (17, 13, 11), (22, 17, 13)]
BUTTON_STOPS = [(255, 250, 234), (238, 226, 198), (204, 188, 154)]
CARD_FILL, CARD_TEXT, CARD_SUBTEXT, CARD_DIVIDER = (252, 245, 226), (34, 24, 20), (108, 88, 72), (208, 194, 164)
MENU_FILL, MENU_TEXT, MENU_SUBTEXT, MENU_DIVIDER = (26, 74, 72), (250, 244, 224), (168, 204, 194), (56, 108, 104)
DISPLAY_TEXT, DISPLAY_SUBTEXT, ERROR_TEXT = (255, 200, 104), (196, 148, 84), (255, 138, 112)
ACTIVE_LABEL_TEXT, LABEL_TEXT = (255, 226, 150), (176, 136, 104)
RED, GREEN, GOLD, SHADOW, WARM_SHADOW = (196, 32, 36), (24, 122, 72), (196, 138, 20), (12, 4, 6), (132, 68, 8)
PLACEHOLDER_FILL = (58, 44, 36)
SUPERSAMPLING = 4

type Icon = list[list[tuple[float, float]]]
"""Polygons, with vertices in the unit square."""

PLAY_ICON: Icon = [[(0.15, 0), (1, 0.5), (0.15, 1)]]
PAUSE_ICON: Icon = [[(left, 0), (left + 0.3, 0), (left + 0.3, 1), (left, 1)] for left in (0.08, 0.62)]
CROSS_ICON: Icon = [[(0.16, 0), (1, 0.84), (0.84, 1), (0, 0.16)], [(0.84, 0), (1, 0.16), (0.16, 1), (0, 0.84)]]
MENU_ICON: Icon = [[(0, top), (1, top), (1, top + 0.18), (0, top + 0.18)] for top in (0.03, 0.41, 0.79)]
_ARC_ANGLES_RAD = [math.radians(degrees) for degrees in range(-45, 136, 15)]
DROP_DOWN_ICON: Icon = [[(0, 0.2), (1, 0.2), (0.5, 0.85)]]
HEART_ICON: Icon = [  # two semicircles on the upper edges of a rhombus
    [
        (0.5, 0.96),
        *((0.5 + side * (0.21 + 0.29 * math.cos(angle)), 0.34 - 0.29 * math.sin(angle)) for angle in _ARC_ANGLES_RAD),
    ]
    for side in (-1, 1)
]
STAR_ICON: Icon = [
    [(0.5, 0), (0.64, 0.33), (1, 0.37), (0.73, 0.61), (0.81, 0.97), (0.5, 0.78), (0.19, 0.97), (0.27, 0.61), (0, 0.37),
     (0.36, 0.33)]
]  # fmt: skip


def create_gradient(size: tuple[int, int], stops: Sequence[RGB], horizontal: bool = False) -> Surface:
    length, last_index = size[0 if horizontal else 1], len(stops) - 1
    strip = Surface((length, 1) if horizontal else (1, length), pygame.SRCALPHA)
    for offset in range(length):
        index, fraction = divmod(offset * last_index / length, 1)
        color = Color(stops[int(index)]).lerp(stops[min(int(index) + 1, last_index)], fraction)
        strip.set_at((offset, 0) if horizontal else (0, offset), color)
    return pygame.transform.scale(strip, size)


def draw_box(surface: Surface, area: Rect, stops: Sequence[RGB], radius: int, horizontal: bool = False) -> None:
    """Fill `area` with a gradient, and round its corners to `radius` pixels."""
    image = create_gradient(area.size, stops, horizontal)
    radius = min(radius, area.width // 2, area.height // 2)
    canvas = Surface((2 * radius * SUPERSAMPLING,) * 2, pygame.SRCALPHA)
    canvas.fill((255, 255, 255, 0))
    pygame.draw.ellipse(canvas, "white", canvas.get_rect())
    mask = pygame.transform.smoothscale(canvas, (2 * radius,) * 2)
    for column, row in product((0, 1), repeat=2):
        corner = (column * (area.width - radius), row * (area.height - radius))
        image.blit(mask, corner, (column * radius, row * radius, radius, radius), pygame.BLEND_RGBA_MULT)
    surface.blit(image, area)


def draw_icon(surface: Surface, area: Rect, color: RGB, icon: Icon) -> None:
    canvas = Surface((area.width * SUPERSAMPLING, area.height * SUPERSAMPLING), pygame.SRCALPHA)
    canvas.fill((*color, 0))
    for polygon in icon:
        pygame.draw.polygon(canvas, color, [(x * canvas.width, y * canvas.height) for x, y in polygon])
    surface.blit(pygame.transform.smoothscale(canvas, area.size), area)


def draw_cover(surface: Surface, area: Rect, cover: Surface | None) -> None:
    """Draw `cover` in the square `area`, or a record as its placeholder."""
    if cover:
        surface.blit(cover if cover.size == area.size else pygame.transform.smoothscale(cover, area.size), area)
        return
    surface.fill(PLACEHOLDER_FILL, area)
    for color, radius_fraction in ((SHADOW, 0.42), (BORDER_STOPS[0], 0.15), (SHADOW, 0.03)):
        pygame.draw.aacircle(surface, color, area.center, radius_fraction * area.width)


def create_sphere(radius: int, color: RGB) -> Surface:
    """Return a sphere with a specular highlight at the upper left."""
    dark, scaled_radius, step_count = Color(color).lerp("black", 0.65), radius * SUPERSAMPLING, 40
    canvas = Surface((2 * scaled_radius,) * 2, pygame.SRCALPHA)
    canvas.fill((dark.r, dark.g, dark.b, 0))
    for fraction in (step / step_count for step in range(step_count)):
        shade = dark.lerp(color, min(1, 2.2 * fraction)).lerp("white", min(1, 1.3 * fraction**5))
        center = (scaled_radius * (1 - 0.3 * fraction), scaled_radius * (1 - 0.42 * fraction))
        pygame.draw.circle(canvas, shade, center, scaled_radius * (1 - fraction))
    return pygame.transform.smoothscale(canvas, (2 * radius,) * 2)


def create_square(size: int, center: tuple[float, float]) -> Rect:
    return Rect(0, 0, size, size).move_to(center=center)
