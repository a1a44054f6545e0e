"""A MkDocs hook that brings the README, and the files that pages link to, into the site.

Links are written for the repository, where docs/ is one folder among others. On the site it is the
top, so they are rewritten. A link that leads nowhere is left as it is, for MkDocs to report.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]
# Code is matched too, so that `program["name"](queue)` is not taken for a link.
CODE_OR_LINK = re.compile(r"(`+).+?\1|\]\((?!\w+:)(?P<target>[^)#\s]+)", re.DOTALL)
LANGUAGES = {".c": "c", ".cl": "c", ".h": "c", ".py": "python", ".toml": "toml", ".yaml": "yaml"}


def site_path(path: str) -> str:
    """Where the site has the repository's file at `path`."""
    if path == "README.md":
        return "index.md"
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return path if path.endswith(".md") else f"{path}.md"


def page_for(path: str) -> tuple[str, list[str]]:
    """The Markdown that shows a file of the repository, and the files that it links to."""
    text, linked = (ROOT / path).read_text("utf-8"), []
    if not path.endswith(".md"):
        language = LANGUAGES.get(Path(path).suffix, "text")
        return f"# `{path}`\n\n`````{language}\n{text}`````\n", []

    def relink(match: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), match["target"] or ""))
        if not match["target"] or target.startswith("../") or not (ROOT / target).is_file():
            return match[0]
        linked.append(target)
        folder = posixpath.dirname(site_path(path)) or "."
        return "](" + posixpath.relpath(site_path(target), folder)

    return CODE_OR_LINK.sub(relink, text), linked


def on_files(files: Files, config: MkDocsConfig) -> Files:
    paths = ["README.md", *(f"docs/{file.src_uri}" for file in files.documentation_pages())]
    for path in paths:  # which grows as links are found
        text, linked = page_for(path)
        paths += sorted({each for each in linked if not each.startswith("docs/")} - set(paths))
        if page := files.get_file_from_path(site_path(path)):
            page.content_string = text
        else:
            level = InclusionLevel.NOT_IN_NAV  # unless `nav` names it
            files.append(File.generated(config, site_path(path), content=text, inclusion=level))
    return files
