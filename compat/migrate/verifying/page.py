"""The report: one page with no script and nothing to fetch. The program's text is escaped."""

import math
from html import escape

from compat.migrate.verifying.result import Result, Side

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 800, 340, 72, 24, 16, 48
_MAX_POINTS = 1600
_STYLE = """
:root { color-scheme: light dark; --theirs: #2a6fdb; --ours: #d9620f; --faint: #8884; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem;
  overflow-wrap: anywhere; }
h1 { margin-bottom: 0; } h2 { font-size: 1.15rem; margin-top: 2rem; }
.status-0 { color: #1f8a45; } .status-1 { color: #d0362f; } .status-2 { color: #a87400; }
.reason, pre { white-space: pre-wrap; }
pre { background: #8881; padding: .75rem; font-size: .8rem; }
table { border-collapse: collapse; width: 100%; }
th, td { border-top: 1px solid var(--faint); padding: .3rem 1rem .3rem 0; text-align: left; }
th { white-space: nowrap; width: 1%; vertical-align: top; }
svg { width: 100%; } svg text { fill: currentColor; font-size: 13px; }
polyline { fill: none; stroke-linejoin: round; stroke-linecap: round; }
.grid { stroke: var(--faint); } .mark { stroke: #d0362f; stroke-dasharray: 3 3; }
.theirs { stroke: var(--theirs); color: var(--theirs); stroke-width: 5; }
.ours { stroke: var(--ours); color: var(--ours); stroke-width: 2; }
"""


def render(result: Result) -> str:
    facts = "".join(
        f"<tr><th>{key}</th><td>{escape(text)}</td></tr>" for key, text in result.facts()
    )
    notes = "".join(f"<p><b>Note:</b> {escape(note)}</p>" for note in result.notes)
    reason = result.reason[:1].upper() + result.reason[1:]
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{result.verdict}: {escape(result.command)}</title>
<style>{_STYLE}</style>
<h1 class="status-{result.status}">{result.verdict}</h1>
<p><code>{escape(result.command)}</code></p>
<p class="reason">{escape(reason)}</p>
<table>{facts}</table>
{notes}
<h2>Loss</h2>
{_chart(result)}
<h2>The end of what the program printed</h2>
{_output("On the reference", result.reference)}
{_output("Here", result.here)}
</html>
"""


def _output(title: str, side: Side) -> str:
    text = escape(side.output) or "Nothing."
    return f"<details><summary>{title}</summary><pre>{text}</pre></details>"


def _chart(result: Result) -> str:
    sides = {"theirs": result.reference.losses, "ours": result.here.losses}
    curves = {key: [p for p in points if math.isfinite(p[1])] for key, points in sides.items()}
    points = [*curves["theirs"], *curves["ours"]]
    if not points:
        return "<p>No finite loss was recorded.</p>"
    steps = _ticks([step for step, _ in points], whole=True)
    losses = _ticks([loss for _, loss in points], whole=False)
    right, bottom = _WIDTH - _RIGHT, _HEIGHT - _BOTTOM

    def x(step: float) -> str:
        return f"{_LEFT + (step - steps[0]) / (steps[-1] - steps[0]) * (right - _LEFT):.1f}"

    def y(loss: float) -> str:
        return f"{bottom - (loss - losses[0]) / (losses[-1] - losses[0]) * (bottom - _TOP):.1f}"

    parts = [f'<text x="{(_LEFT + right) / 2}" y="{_HEIGHT - 6}" text-anchor="middle">Step</text>']
    for loss in losses:
        parts += [
            f'<path class="grid" d="M{_LEFT} {y(loss)}H{right}"/>',
            f'<text x="{_LEFT - 8}" y="{y(loss)}" dy="4" text-anchor="end">{loss:.6g}</text>',
        ]
    for step in steps:
        parts += [f'<text x="{x(step)}" y="{bottom + 20}" text-anchor="middle">{step:,.0f}</text>']
    legend = ['<b class="theirs">━ Reference</b>', '<b class="ours">─ Here</b>']
    difference = result.comparison.difference
    if difference and steps[0] <= difference.step <= steps[-1]:
        parts.append(f'<path class="mark" d="M{x(difference.step)} {_TOP}V{bottom}"/>')
        legend.append('<b class="status-1">┆ First difference</b>')
    for key, curve in curves.items():
        # The last point is doubled, so that a single one shows as a dot.
        line = " ".join(f"{x(step)},{y(loss)}" for step, loss in _thinned(curve) + curve[-1:])
        parts.append(f'<polyline class="{key}" points="{line}"/>')
    if hidden := sum(map(len, sides.values())) - len(points):
        legend.append(f"Not drawn, being NaN or infinite: {hidden:,}")
    svg = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Both runs\' loss by step">'
    return f"<p>{' &emsp; '.join(legend)}</p>{svg}{''.join(parts)}</svg>"


def _ticks(values: list[float], *, whole: bool) -> list[float]:
    """Returns two or more round numbers, evenly spaced, that span `values`."""
    low, high = (max(min(end, 1e300), -1e300) for end in (min(values), max(values)))
    rough = max((high - low) / 6, abs(high) * 1e-5, 1 if whole else 1e-30)
    power = 10.0 ** math.floor(math.log10(rough))
    gap = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / gap)
    return [index * gap for index in range(first, max(math.ceil(high / gap), first + 1) + 1)]


def _thinned(curve: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """Keeps the highest and lowest point of each stretch, so that no spike is lost."""
    size = math.ceil(2 * len(curve) / _MAX_POINTS) or 1
    stretches = (curve[start : start + size] for start in range(0, len(curve), size))
    extremes = ({f(part, key=lambda point: point[1]) for f in (min, max)} for part in stretches)
    return [point for pair in extremes for point in sorted(pair)]
