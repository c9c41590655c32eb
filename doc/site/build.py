"""Builds the site or the man pages. The `doc` and `man` targets run it.

The pages are plain Markdown and the headers plain C, so Doxygen is given copies, with the same line
numbers, in which links and headings are in its own notation and each header is a group."""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from contents import MANUAL, REFERENCE

SITE = Path(__file__).resolve().parent
ROOT = SITE.parents[1]
HEADERS = sorted(ROOT.glob("include/quern/*.h")) + [ROOT / "include/quern/iocp/quern_iocp.h"]
PAGES = sorted(ROOT.glob("*.md")) + sorted(ROOT.glob("doc/*.md"))
EXAMPLES = ROOT / "tests/programs/reference"
STARTER = re.compile(r"(/\*\*(?:(?!\*/).)*\*/)\s*QUERN_API int (\w+)\([^;]*quern_op_fn \*done\);",
                     re.S)
FENCE = re.compile(r"( *)```(\w*)$")
CODE_OR_LINK = re.compile(r"`[^`]*`|(!?)\[((?:`[^`]*`|[^\[\]`])*)\]\(([^)\s]+)\)")


def slug(heading):
    """The anchor that GitHub gives a heading."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def page_name(path):
    """Doxygen has a files.html and an examples.html of its own."""
    return "index" if path.stem == "README" else "manual-" + path.stem.lower()


def header_name(path):
    return path.stem.replace("quern_", "")


def literal(code, prefix=""):
    """For the code spans that Doxygen's Markdown would change: it drops % and curls quotes."""
    return f"<code>{prefix}" + re.sub(r'[\\@&<>#%"]|--', r"\\\g<0>", code) + "</code>"


class Copies:
    """The folder that Doxygen reads."""

    def __init__(self, folder):
        shutil.rmtree(folder, ignore_errors=True)
        self.folder = folder
        self.sources = set()
        self.pictures = set()
        code = "".join(path.read_text(encoding="utf-8") for path in HEADERS)
        code = re.sub(r"@cond.*?@endcond", "", code, flags=re.S)
        code = re.sub(r"/\*.*?\*/", "", code, flags=re.S)
        self.names = set(re.findall(r"\b(?:quern|QUERN)_\w+", code))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def code_span(self, match):
        """Doxygen by itself links only structs, and functions with their parentheses."""
        code = match[0][1:-1]
        if code in self.names and not code.endswith(("_API", "_DECLS")):
            return f"<code>::{code}</code>"
        return literal(code) if re.search("[%']", code) else match[0]

    def add_header(self, path):
        """What it says of the file describes its group."""
        group = "quern-" + header_name(path)
        include = path.relative_to(ROOT / "include").as_posix()
        text = path.read_text(encoding="utf-8").replace("@file", f"@addtogroup {group}", 1)
        text = re.sub(r"`\w+`", self.code_span, text)
        text = re.sub(r"@p(\n +\* +)", r"\1@p ", text)
        text = text.replace("*/", "*/ /** @addtogroup " + group + " */ /** @{ */", 1)
        text += f"/** @}} */\n/** @file {include}\n @ingroup {group}\n `#include <{include}>` */\n"
        self.write(path.relative_to(ROOT), text)

    def link(self, page, match):
        picture, text, target = match.groups()
        if target is None:
            return self.code_span(match)
        if re.match(r"\w+:", target):
            return match[0]
        name, _, anchor = target.partition("#")
        path = (page.parent / name).resolve() if name else page
        if not path.exists():
            sys.exit(f"{page}: the link to {target} leads nowhere")
        if picture or path.suffix == ".svg":
            self.pictures.add(path)
            tag = f'<img src="{path.name}" alt="{text}"/>' if picture else \
                f'<a href="{path.name}">{text}</a>'
            return f"@htmlonly {tag} @endhtmlonly"
        if path in PAGES:
            address = page_name(path) + ".html" + (f"#{page_name(path)}-{anchor}" if anchor else "")
        elif path in HEADERS:
            address = f"group__quern-{header_name(path).replace('_', '__')}.html"
        elif path == ROOT / "include/quern":
            address = "modules.html"
        else:
            files = sorted(path.glob("*.c")) if path.is_dir() else [path]
            if not files:
                sys.exit(f"{page}: link to a file of {target}, not to the folder")
            self.sources.update(files)
            first = next((file for file in files if file.stem == "main"), files[0])
            escaped = first.relative_to(ROOT).as_posix().replace("/", "_2").replace(".", "_8")
            address = escaped + "-example.html"
        # A name in the text must not become a second link inside this one.
        text = re.sub(r"`([^`]*)`", lambda span: literal(span[1], "%"), text)
        return f'<a href="{address}">{text}</a>'

    def add_page(self, path):
        name, parts, prose, fenced, titled = page_name(path), [], [], False, False

        def end_prose():
            # Doxygen's own ** cannot begin or end with code.
            text = re.sub(r"\*\*([^*]+)\*\*", r"<b>\1</b>", "".join(prose))
            parts.append(CODE_OR_LINK.sub(lambda match: self.link(path, match), text))
            prose.clear()

        for line in path.read_text(encoding="utf-8").splitlines():
            if fence := FENCE.match(line):
                end_prose()
                language = fence[2] if fence[2] in ("c", "cpp") else "unparsed"
                parts.append(fence[1] + ("```" if fenced else "```{." + language + "}") + "\n")
                fenced = not fenced
            elif fenced:
                parts.append(line + "\n")
            elif heading := re.match(r"(#+) (.*)", line):
                label = f"{name}-{slug(heading[2])}" if titled else name.replace("index", "mainpage")
                # Doxygen's sections start at one #, and its tree shows markup as it is.
                prose.append(f"{heading[1][titled:]} {heading[2].replace('`', '')} {{#{label}}}\n")
                titled = True
            else:
                prose.append(line + "\n")
        end_prose()
        self.write(path.name, "".join(parts))

    def add_reference(self):
        present = {header_name(path) for path in HEADERS}
        text = "/** @file quern.h */\n"
        for topic, (about, titles) in REFERENCE.items():
            text += f"/** @defgroup {slug(topic)} {topic}\n {about} */\n"
            for name, title in titles.items():
                if name in present:
                    text += f"/** @defgroup quern-{name} {title}\n @ingroup {slug(topic)} */\n"
        self.write("contents-reference.dox", text)
        shutil.copy(SITE / "layout.xml", self.folder)
        self.write("include/quern.h", (ROOT / "include/quern.h").read_text(encoding="utf-8"))
        for path in HEADERS:
            self.add_header(path)

    def add_manual(self):
        present = {path.stem.lower() for path in PAGES} - {"readme"}
        refuse_unlisted(present, (name for names in MANUAL.values() for name in names))
        for path in PAGES:
            self.add_page(path)
        text = ""
        for topic, names in MANUAL.items():
            items = "".join(f" - @subpage manual-{name}\n" for name in names if name in present)
            text += f"/** @page topic-{slug(topic)} {topic}\n{items} */\n"
        for path in sorted(self.sources):
            name = path.relative_to(ROOT).as_posix()
            text += f"/** @example {name} */\n"
            copy = self.folder / "sources" / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
        self.write("contents-manual.dox", text)


def refuse_unlisted(present, listed):
    if unlisted := sorted(present - set(listed)):
        sys.exit(f"{SITE / 'contents.py'}: give a topic to {', '.join(unlisted)}")


def refuse_incomplete(path):
    """A header opens with an example, and says what each operation that it starts leaves behind."""
    text = path.read_text(encoding="utf-8")
    if "@snippet " not in text.partition("*/")[0]:
        sys.exit(f"{path}: open it with a @snippet from {EXAMPLES}")
    if bare := [name for comment, name in STARTER.findall(text) if "@completion " not in comment]:
        sys.exit(f"{path}: give a @completion to {', '.join(bare)}")


def run_doxygen(arguments, copies, **settings):
    text = (SITE / "Doxyfile").read_text(encoding="utf-8")
    settings.update(PROJECT_NUMBER=[arguments.version], OUTPUT_DIRECTORY=[arguments.output])
    for key, values in settings.items():
        text += key + " = " + " ".join(f'"{value}"' for value in values) + "\n"
    shutil.rmtree(arguments.output / arguments.format, ignore_errors=True)
    if subprocess.run([arguments.doxygen, "-"], input=text.encode(), cwd=copies.folder,
                      check=False).returncode != 0:
        sys.exit(f"Doxygen failed; its messages name the copies in {copies.folder}")


def refuse_bare_enum_values(folder):
    """They are the one kind of undocumented name that Doxygen lets pass."""
    bare = [value.findtext("name") for path in folder.glob("group_*.xml")
            for value in ElementTree.parse(path).iter("enumvalue") if value.find("*/para") is None]
    shutil.rmtree(folder)
    if bare:
        sys.exit("not documented: " + ", ".join(bare))


def search_anywhere(folder):
    """Doxygen's search matches the start of a name, and keeps one index for each first letter. This
    makes it match any part, in a first index that holds them all."""
    script = (folder / "search.js").read_text(encoding="utf-8")
    for old, new in (("indexSectionsWithContent[this.searchIndex].indexOf(idxChar)", "0"),
                     ("rowMatchName.substr(0, search.length)==search",
                      r"rowMatchName.replace(/_\d+$/, '').includes(search)")):
        if old not in script:
            print("With this version of Doxygen, the search matches only the start of a name")
            return
        script = script.replace(old, new)
    (folder / "search.js").write_text(script, encoding="utf-8")
    for first in folder.glob("*_0.js"):
        parts = sorted(folder.glob(first.name.replace("_0", "_*")),
                       key=lambda path: int(path.stem.split("_")[1], 16))
        lists = (path.read_text(encoding="utf-8").partition("=")[2].strip("; \n") for path in parts)
        first.write_text(f"var searchData = [].concat({', '.join(lists)});\n", encoding="utf-8")


def build_html(arguments, copies):
    refuse_unlisted(set(map(header_name, HEADERS)),
                    (name for _, titles in REFERENCE.values() for name in titles))
    for path in HEADERS:
        refuse_incomplete(path)
    copies.add_manual()
    styles = [arguments.theme / "doxygen-awesome.css",
              arguments.theme / "doxygen-awesome-sidebar-only.css", SITE / "site.css"]
    run_doxygen(arguments, copies, WARN_AS_ERROR=["FAIL_ON_WARNINGS"], EXCLUDE=["sources"],
                EXAMPLE_PATH=["sources", EXAMPLES], CASE_SENSE_NAMES=["YES"],
                HTML_EXTRA_STYLESHEET=styles, HTML_EXTRA_FILES=sorted(copies.pictures),
                GENERATE_XML=["YES"])
    refuse_bare_enum_values(arguments.output / "xml")
    search_anywhere(arguments.output / "html/search")


def build_man(arguments, copies):
    run_doxygen(arguments, copies, GENERATE_HTML=["NO"], GENERATE_MAN=["YES"], WARNINGS=["NO"],
                WARN_IF_UNDOCUMENTED=["NO"], WARN_IF_DOC_ERROR=["NO"], EXAMPLE_PATH=[EXAMPLES])
    folder = arguments.output / "man/man3"
    # Doxygen also names pages after fields and files, such as size.3, which are not ours to take.
    for page in folder.iterdir():
        if not re.fullmatch(r"(quern[-_]|QUERN_)\w+\.3", page.name):
            page.unlink()
    text = f'.TH quern 3 "" "Version {arguments.version}" Quern\n.SH NAME\n' \
           "quern \\- a portable asynchronous runtime\n.SH SYNOPSIS\n.B #include <quern.h>\n" \
           ".SH DESCRIPTION\nEach public name leads to one of these pages.\n"
    for topic, (_, titles) in REFERENCE.items():
        text += f".SS {topic}\n" + "".join(f".TP 24\n.BR quern-{name} (3)\n{title}\n"
                                           for name, title in titles.items())
    (folder / "quern.3").write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("format", choices=["html", "man"])
    parser.add_argument("--doxygen", required=True)
    parser.add_argument("--version", required=True)
    parser.add_argument("--output", required=True, type=Path)
    parser.add_argument("--theme", type=Path)
    arguments = parser.parse_args()
    copies = Copies(arguments.output / f"{arguments.format}-input")
    copies.add_reference()
    (build_html if arguments.format == "html" else build_man)(arguments, copies)


if __name__ == "__main__":
    main()
