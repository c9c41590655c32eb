"""check_links.py FOLDER: checks each link and anchor of a site, also those of its tree and search.

Links to other sites are not followed."""

import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.anchors, self.links = set(), set()
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        for name, value in attrs:
            if name == "id" or (tag, name) == ("a", "name"):
                self.anchors.add(value)
            elif name in ("href", "src", "data") and value:
                self.links.add(value)


def main(folder):
    pages = {path: Page(path.read_text(encoding="utf-8")) for path in folder.rglob("*.html")}
    if folder / "index.html" not in pages:
        sys.exit(f"{folder} holds no site")
    links = {(path, link) for path, page in pages.items() for link in page.links}
    for path in folder.rglob("*.js"):
        quoted = re.findall(r"""["']([\w./-]+\.html(?:#[\w-]*)?)["']""", path.read_text("utf-8"))
        links.update((path, link) for link in quoted)

    broken = 0
    for path, link in sorted(links):
        parts = urlsplit(link)
        if parts.scheme or parts.netloc:
            continue
        target = (path.parent / unquote(parts.path)).resolve() if parts.path else path
        if not target.is_file():
            problem = "no such file"
        elif parts.fragment and target in pages and parts.fragment not in pages[target].anchors:
            problem = "no such anchor"
        else:
            continue
        print(f"{path}: {link}: {problem}", file=sys.stderr)
        broken += 1
    print(f"{len(pages)} pages, {len(links)} links, {broken} broken")
    sys.exit(broken != 0)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
