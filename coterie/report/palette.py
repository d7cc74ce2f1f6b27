"""The report's colours. A segment's colour follows its id, and its number always goes with it."""

INK = "#16222f"
NAVY = "#0b2545"
MUTED = "#5a6675"
GREY = "#a9b2bd"
RULE = "#d9dee5"
WASH = "#f3f5f8"
GOOD = "#12684b"
WARN = "#8a5300"
BAD = "#a82a1e"
WHITE = "#ffffff"

# From Okabe and Ito's and Paul Tol's sets for colour-blind readers, two darkened for white text.
_HUES = (
    "#0072b2", "#e69f00", "#008563", "#cc79a7", "#56b4e9",
    "#c65100", "#332288", "#ddcc77", "#882255", "#117733",
)  # fmt: skip


def colour(segment: int) -> str:
    """Noise is grey. Past ten segments the hues return lighter, then darker."""
    if segment == 0:
        return GREY
    turn, position = divmod(segment - 1, len(_HUES))
    hue = _HUES[position]
    return (hue, mix(hue, WHITE, 0.55), mix(hue, INK, 0.45))[turn % 3]


def mix(first: str, second: str, share: float) -> str:
    """The colour that lies `share` of the way from `first` to `second`."""
    pairs = zip(channels(first), channels(second), strict=True)
    return "#" + "".join(f"{round(a + (b - a) * share):02x}" for a, b in pairs)


def shade(strength: float) -> str:
    """White at 0 and deep blue at 1, for tables and matrices read as heat maps."""
    return mix(WHITE, "#17497f", min(max(strength, 0), 1))


def ink_on(background: str) -> str:
    """White or dark text, whichever has the higher contrast by WCAG's measure."""
    linear = [((channel / 255 + 0.055) / 1.055) ** 2.4 for channel in channels(background)]
    luminance = 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]
    return WHITE if luminance < 0.21 else INK


def paint(background: str) -> str:
    """CSS for readable text on `background`."""
    return f"background-color:{background};color:{ink_on(background)}"


def channels(hex_colour: str) -> bytes:
    return bytes.fromhex(hex_colour[1:])
