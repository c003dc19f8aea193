"""Random charts in Matplotlib, Vega-Lite and Plotly."""

import io
import json
from dataclasses import dataclass

from unicap.train.graphics.drawn.drawing import Drawing
from unicap.train.graphics.drawn.words import Words


@dataclass(frozen=True)
class _Chart:
    mark: str
    title: list[str]
    subtitle: str
    across: str
    up: str
    places: list[str] | list[int]
    series: dict[str, list[float]]
    level: bool  # Whether the bars lie on their sides.
    size: tuple[int, int]


def _chart(words: Words) -> _Chart:
    mark, start, step = (
        words.choice(["bar", "bar", "line", "line", "point", "arc"]),
        words.choice([0, 1990]),
        5,
    )
    named = mark in ("bar", "arc")
    places = words.some("category", 2, 8) if named else list(range(start, start + 8 * step, step))
    top, names = 10 ** words.randint(0, 4), words.some("category", 1, 1 if words.often(0.5) else 4)
    title = words.chart_title() if words.often(0.6) else []
    return _Chart(
        mark,
        title,
        words.sentence()[:60] if title and words.often(0.25) else "",
        words.one("scale") if words.often(0.4 if named else 0.85) else "",
        words.one("measure") if words.often(0.8) else "",
        places,
        {name: [round(top * words.random(), 2) for _ in places] for name in names},
        mark == "bar" and words.often(0.4),
        (words.randint(420, 800), words.randint(300, 520)),
    )


def matplotlib_chart(words: Words) -> Drawing:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    chart, panels = _chart(words), words.choice([1, 1, 1, 2])
    with rc_context({"svg.fonttype": "none", "font.size": words.randint(8, 13), "text.parse_math": False}):
        figure = Figure((chart.size[0] / 80 * panels**0.7, chart.size[1] / 80))
        for axes in figure.subplots(1, panels, squeeze=False).flat:
            for name, values in chart.series.items():
                if chart.mark == "arc":
                    axes.pie(
                        values, labels=list(map(str, chart.places)), autopct="%d%%", textprops={"gid": "tick"}
                    )
                    break
                bars = axes.barh if chart.level else axes.bar
                draw = {"bar": bars, "line": axes.plot, "point": axes.scatter}[chart.mark]
                draw(chart.places, values, label=name)
            if panels == 1:
                axes.set_title(
                    "\n".join(chart.title), gid="title", loc=words.choice(["center"] * 3 + ["left"])
                )
            else:
                axes.set_title(words.one("category"), gid="heading")
                figure.suptitle("\n".join(chart.title), gid="title")
            if chart.mark != "arc":
                axes.set_xlabel(chart.up if chart.level else chart.across, gid="axis")
                axes.set_ylabel(chart.across if chart.level else chart.up, gid="axis")
                axes.tick_params("x", labelrotation=words.choice([0, 0, 0, 0, 45, 90]))
                if len(chart.series) > 1:
                    axes.legend(loc=words.randint(1, 10))
        figure.savefig(svg := io.StringIO(), format="svg", bbox_inches="tight")
    return Drawing(
        "chart",
        {
            "#title": "title",
            "#heading": "heading",
            "#axis": "axis",
            "#tick": "tick",
            "[id^=legend] text": "legend",
            "[id*=tick_] text": "tick",
        },
        svg.getvalue(),
    )


def vega_chart(words: Words) -> Drawing:
    chart = _chart(words)
    rows = [
        {"place": place, "value": value, "series": name}
        for name, values in chart.series.items()
        for place, value in zip(chart.places, values, strict=True)
    ]
    angle = words.choice([0, 0, 0, -45])
    place = {"field": "place", "title": chart.across, "axis": {"labelAngle": 0 if chart.level else angle}}
    value = {"field": "value", "type": "quantitative", "title": chart.up}
    encoding = {"y": place, "x": value} if chart.level else {"x": place, "y": value}
    if chart.mark == "arc":
        encoding = {"theta": value, "color": {"field": "place", "title": chart.across}}
    elif len(chart.series) > 1:
        encoding["color"] = {"field": "series", "title": words.choice(["", words.one("scale")])}
    size = words.randint(10, 15)
    fonts = {"labelFontSize": size, "titleFontSize": size + words.randint(0, 3)}
    fonts["titleFontWeight"] = words.choice([400, 400, 700])
    flat = {"titleAngle": 0, "titleY": -12, "titleX": 0} if words.often(0.15) else {}
    spec = {
        "data": {"values": rows},
        "mark": chart.mark,
        "encoding": encoding,
        "width": chart.size[0],
        "height": chart.size[1],
        "title": {"text": chart.title, "subtitle": chart.subtitle, "subtitleFontSize": size},
        "config": {
            "font": words.font(),
            "axis": fonts,
            "axisY": flat,
            "legend": fonts | {"orient": words.choice(["right", "right", "top", "bottom", "top-right"])},
            "title": {"anchor": words.choice(["start", "middle"]), "fontSize": size + words.randint(0, 9)},
        },
    }
    view = f"new vega.View(vega.parse(vegaLite.compile({json.dumps(spec)}).spec), {{renderer: 'none'}})"
    return Drawing(
        "chart",
        {
            ".role-title-text": "title",
            ".role-title-subtitle": "heading",
            ".role-axis-title": "axis",
            ".role-legend-label": "legend",
            ".role-axis-label text": "tick",
        },
        script=f"stage.innerHTML = await {view}.toSVG()",
    )


def plotly_chart(words: Words) -> Drawing:
    chart = _chart(words)
    first, second = ("y", "x") if chart.level else ("x", "y")
    places = ["<br>".join(words.wrapped(one, 12)) if isinstance(one, str) else one for one in chart.places]
    shape = {"type": "bar", "orientation": "h" if chart.level else "v"} if chart.mark == "bar" else {}
    shown = words.often(0.5)
    traces: list[dict[str, object]] = [
        {first: places, second: values, "name": name, "text": values if shown else None, **shape}
        for name, values in chart.series.items()
    ]
    if chart.mark == "arc":
        traces = [{"type": "pie", "labels": chart.places, "values": traces[0][second]}]
    layout = {
        "title": {"text": "<br>".join(chart.title), "x": words.choice([0.05, 0.5])},
        f"{first}axis": {"title": chart.across, "automargin": True},
        f"{second}axis": {"title": chart.up, "automargin": True},
        "legend": {"orientation": words.choice("vvh")},
        "font": {"size": words.randint(10, 15), "family": words.font()},
        "width": chart.size[0] + 150,
        "height": chart.size[1] + 100,
    }
    return Drawing(
        "chart",
        {".gtitle": "title", ".xtitle, .ytitle": "axis", ".legendtext": "legend", ".xtick, .ytick": "tick"},
        script=f"await Plotly.newPlot(stage, ...{json.dumps([traces, layout, {'staticPlot': True}])})",
    )
