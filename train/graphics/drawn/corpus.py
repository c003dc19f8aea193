"""All the drawn examples."""

import itertools
from pathlib import Path

from unicap.train.graphics.drawn import charts, diagrams, screens
from unicap.train.graphics.drawn.browser import LIBRARIES, drawn_examples
from unicap.train.graphics.drawn.public import chart_examples, chart_sentences, page_drawings
from unicap.train.graphics.drawn.words import Words
from unicap.train.graphics.examples import Example

_COUNTS = {
    charts.matplotlib_chart: 200,
    charts.vega_chart: 250,
    charts.plotly_chart: 150,
    diagrams.graphviz_diagram: 300,
    diagrams.mermaid_diagram: 100,
    screens.screen: 500,
    screens.slide: 100,
    screens.sign: 200,
    screens.meme: 80,
}
_PUBLIC_CHARTS = 100  # They are all of one publisher.


def draw_all(node_modules: Path, chart_set: Path, page_set: Path) -> list[Example]:
    words = Words(0, chart_sentences(chart_set))
    own = (draw(words) for draw, count in _COUNTS.items() for _ in range(count))
    scripts = [node_modules / library for library in LIBRARIES]
    return [
        *drawn_examples(itertools.chain(own, page_drawings(page_set)), scripts),
        *itertools.islice(chart_examples(chart_set), _PUBLIC_CHARTS),
    ]
