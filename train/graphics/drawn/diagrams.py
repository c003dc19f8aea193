"""Random diagrams in Graphviz and Mermaid."""

import json
import subprocess

from unicap.train.graphics.drawn.drawing import Drawing
from unicap.train.graphics.drawn.words import Words


def _links(words: Words, count: int) -> list[tuple[int, int, str]]:
    """A chain or a tree, in which some arrows have labels."""
    reach, labelled = words.choice([1, 2, 4]), words.choice([0, 0, 0.4, 0.9])
    return [
        (words.randint(max(0, to - reach), to - 1), to, words.one("edge") if words.often(labelled) else "")
        for to in range(1, count)
    ]


def graphviz_diagram(words: Words) -> Drawing:
    nodes, size, font = words.some("node", 3, 12), words.randint(11, 16), words.font()
    parts = [
        f'rankdir={words.choice(["TB", "LR"])}; fontname="{font}"; fontsize={size + words.randint(0, 4)}',
        f'node [shape={words.choice(["box", "ellipse"])}, fontsize={size}, fontname="{font}"]',
        f'edge [fontsize={size - words.randint(0, 3)}, fontname="{font}"]',
    ]
    labels = (json.dumps("\n".join(words.wrapped(node, 8))) for node in nodes)
    parts += [f"{at} [label={label}]" for at, label in enumerate(labels)]
    parts += [f'{start} -> {end} [label="{text}"]' for start, end, text in _links(words, len(nodes))]
    for at in range(0, words.choice([0, 0, 1, 2]) * 2, 2):
        parts.append(f'subgraph cluster{at} {{label="{words.heading()}"; {at}; {at + 1}}}')
    if words.often(0.35):
        title = words.choice([words.heading(), words.heading(), words.sentence()[:50].replace('"', "")])
        parts.append(
            f'label="{title}"; labelloc={words.choice("tttb")}; fontsize={size + words.randint(2, 12)}'
        )
    source = "digraph {" + ";".join(parts) + "}"
    svg = subprocess.run(
        ["dot", "-Tsvg"], input=source, capture_output=True, encoding="utf-8", check=True
    ).stdout
    return Drawing(
        "diagram", {".node": "node", ".cluster": "heading", ".edge": "other", ".graph": "title"}, svg
    )


def mermaid_diagram(words: Words) -> Drawing:
    rows = ["---", f"title: {words.heading()}", "---"] if words.often(0.3) else []
    if words.often(0.35):
        nodes = words.some("node", 2, 5)
        rows += ["sequenceDiagram", *(f"participant n{at} as {node}" for at, node in enumerate(nodes))]
        for _ in range(words.randint(2, 7)):
            start, end = words.sample(range(len(nodes)), 2)
            rows.append(f"n{start}->>n{end}: {words.choice([words.one('edge'), words.heading()])}")
    else:
        nodes = words.some("node", 3, 9)
        rows.append(f"flowchart {words.choice(['TD', 'LR'])}")
        rows += [f'n{at}["{"<br>".join(words.wrapped(node, 10))}"]' for at, node in enumerate(nodes)]
        links = _links(words, len(nodes))
        rows += [f"n{start} -->{f'|{text}|' if text else ''} n{end}" for start, end, text in links]
    source = json.dumps("\n".join(rows))
    return Drawing(
        "diagram",
        {".node, text.actor": "node", ".flowchartTitleText, svg > text:not([class])": "title"},
        script=f"stage.innerHTML = (await mermaid.render('diagram', {source})).svg",
    )
