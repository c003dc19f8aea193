"""Lines as the reader would return them from a picture of 800 x 600 pixels."""

from unicap.model.contract.reply import TextLine


def at(text, x, y, size=12, confidence=0.999):
    """Centred on the point."""
    half = len(text) * size * 0.38 / 800
    return TextLine(text, (x - half, y - size / 700, x + half, y + size / 700), confidence, size)


def upward(text):
    half = len(text) * 4.5 / 600
    return TextLine(text, (0.01, 0.48 - half, 0.04, 0.48 + half), 0.999, 0)


SCALE = [at(str(20 * step), 0.08, 0.85 - 0.17 * step, 11) for step in range(5)]
COUNTRIES = [
    at(name, 0.22 + 0.2 * step, 0.89, 11) for step, name in enumerate(["Peru", "Chile", "Kenya", "Japan"])
]
YEARS = [at(str(1990 + 10 * step), 0.15 + 0.25 * step, 0.89, 11) for step in range(4)]
NODES = [
    at("Client", 0.15, 0.3),
    at("Gateway", 0.5, 0.45),
    at("Cache", 0.85, 0.25),
    at("Database", 0.82, 0.75),
]
