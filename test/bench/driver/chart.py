"""Draws the sync of 10,000 Pods as an SVG bar chart."""
from html import escape

from report import amount

PANELS = ["sync.peak", "sync.cpu"]
WIDTH, BARS_LEFT, LONGEST_BAR, LINE = 720, 200, 430, 24
OURS, OTHERS = "#0969da", "#6e7781"


def _bars(results, key):
    ours = results[key]
    return [("kubeloop's pod-counter", ours.median, OURS),
            *((other.figure.label, other.median, OTHERS) for other in results.values() if other.figure.beside == key)]


def draw(results):
    shapes, y = [], 0
    for key in PANELS:
        figure, bars = results[key].figure, sorted(_bars(results, key), key=lambda bar: bar[1])
        y += LINE + 8
        shapes.append(f'<text x="16" y="{y}" font-weight="bold">{escape(figure.label)}</text>')
        for label, value, colour in bars:
            y += LINE
            length = LONGEST_BAR * value / bars[-1][1]
            shapes += [f'<text x="{BARS_LEFT - 8}" y="{y}" text-anchor="end">{escape(label)}</text>',
                       f'<rect x="{BARS_LEFT}" y="{y - 13}" width="{length:.1f}" height="17" fill="{colour}"/>',
                       f'<text x="{BARS_LEFT + length + 6:.1f}" y="{y}">{amount(value, figure.unit)}</text>']
    y += LINE + 8
    shapes.append(f'<text x="16" y="{y}" font-size="12">Medians of one run; shorter is better. '
                  'curl only receives the Pods.</text>')
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 16}" viewBox="0 0 {WIDTH} {y + 16}" '
        'font-family="sans-serif" font-size="14" fill="#1f2328">',
        "<title>Memory and CPU to sync 10,000 Pods</title>", '<rect width="100%" height="100%" fill="white"/>',
        *shapes, "</svg>", ""])
