"""Making a drawing's exact lines look like those that the reader returns."""

import random
from dataclasses import replace

import numpy as np

from unicap.model.contract.reply import TextLine
from unicap.model.perception.text.layout import joined
from unicap.train.graphics.examples import Example, Marked

_LETTERS_READ = 430
_SPECKS = "日 口 Q × 0 8 > ① A e".split()  # noqa: RUF001


def misread(example: Example, chance: random.Random) -> Example:
    """Neighbours run together, large lines fall into words, icons are read, and the smallest text is not."""
    lines: list[Marked] = []
    for one in example.lines:
        if lines and _touches(lines[-1].line, one.line) and chance.random() < 0.7:
            lines[-1] = replace(lines[-1], line=joined([lines[-1].line, one.line]))
        elif one.line.box[3] - one.line.box[1] > 0.06 and one.line.size and chance.random() < 0.12:
            lines += [replace(one, line=word) for word in _words(one.line)]
        elif chance.random() > 0.02:
            lines.append(one)
    for _ in range(chance.choice([0, 0, 1, 3]) if lines else 0):
        x, y, like = chance.random() * 0.95, chance.random() * 0.95, chance.choice(lines).line
        speck = TextLine(
            chance.choice(_SPECKS), (x, y, x + 0.03, y + 0.04), 1, like.size * chance.uniform(1, 2)
        )
        lines.append(Marked(speck, None, ("other",)))
    lines = [replace(one, line=_shaken(one.line, chance)) for one in lines]
    order = np.argsort([-(one.line.size or np.inf) * (1 - 0.3 * one.line.box[1]) for one in lines])
    read = order[np.cumsum([max(len(lines[at].line.text), 5) for at in order]) <= _LETTERS_READ]
    return Example(example.setting, tuple(lines[at] for at in sorted(read)))


def _touches(first: TextLine, second: TextLine) -> bool:
    (x0, y0, x1, y1), (left, top, _, _) = first.box, second.box
    return abs(top - y0) < (y1 - y0) / 3 and abs(left - x1) < 1.2 * (x1 - x0) / len(first.text)


def _words(line: TextLine) -> list[TextLine]:
    (x0, y0, x1, y1), words = line.box, line.text.split()
    letter = (x1 - x0) / len(line.text)
    starts = x0 + letter * np.cumsum([0, *(len(word) + 1 for word in words[:-1])])
    return [
        replace(line, text=word, box=(start, y0, start + letter * len(word), y1))
        for word, start in zip(words, starts.tolist(), strict=True)
    ]


def _shaken(line: TextLine, chance: random.Random) -> TextLine:
    x0, y0, x1, y1 = line.box
    letter, height = (x1 - x0) / len(line.text), (y1 - y0) / (1 if line.size else len(line.text))
    left, right = (letter * chance.gauss(0.3, 0.2) for _ in range(2))
    top, bottom = (height * chance.gauss(0.04, 0.07) for _ in range(2))
    box = (max(x0 - left, 0), max(y0 - top, 0), x1 + right, y1 + bottom)
    return replace(line, box=box, size=line.size * chance.lognormvariate(0, 0.09))
