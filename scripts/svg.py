"""The shapes that the plots in doc/ are made of. A plot brings its own white ground, so it reads
the same on a light page and a dark one."""

from xml.sax.saxutils import escape

# They differ for the colour-blind too.
BLUE, ORANGE = "#0072b2", "#d55e00"
INK, GREY, GRID = "#222", "#777", "#ddd"


def text(x, y, words, anchor="middle", weight="normal"):
    return (f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-weight="{weight}">'
            f"{escape(words)}</text>")


def line(points, colour, dashes="none", width=2):
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return (f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}" '
            f'stroke-dasharray="{dashes}"/>')


def dot(x, y, colour):
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>'


def cross(x, y, colour):
    return "".join(line([(x - 3.5, y - rise), (x + 3.5, y + rise)], colour) for rise in (3.5, -3.5))


def picture(title, width, height, shapes):
    size = f'width="{width}" height="{height}"'
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {size} '
        f'font-family="sans-serif" font-size="12" fill="{INK}">',
        f'<title>{escape(title)}</title><rect {size} fill="#fff"/>', *shapes, "</svg>\n"])
