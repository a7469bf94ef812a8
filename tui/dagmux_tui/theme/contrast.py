"""Contrast as WCAG 2 defines it, and the nearest colour that has enough."""

from rich.color_triplet import ColorTriplet

LEAST = 4.5
_STEPS = 32
_BLACK, _WHITE = ColorTriplet(0, 0, 0), ColorTriplet(255, 255, 255)


def contrast(one: ColorTriplet, other: ColorTriplet) -> float:
    dark, light = sorted(map(_luminance, (one, other)))
    return (light + 0.05) / (dark + 0.05)


def readable(colour: ColorTriplet, background: ColorTriplet) -> ColorTriplet:
    """`colour`, moved towards black or white no further than it takes. One of those two always suffices."""
    goal = max((_BLACK, _WHITE), key=lambda end: contrast(end, background))
    pairs = list(zip(colour, goal, strict=True))
    blends = (ColorTriplet(*(a + (b - a) * step // _STEPS for a, b in pairs)) for step in range(_STEPS))
    return next((blend for blend in blends if contrast(blend, background) >= LEAST), goal)


def _luminance(colour: ColorTriplet) -> float:
    red, green, blue = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour.normalized
    )
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)
