"""Other people's Markdown as HTML: no raw HTML, no images, and no link that runs anything."""

from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from skillkeep.api.web.pages import link
from skillkeep.text import paths

# By whether a line break is one. In a file it only wraps a paragraph, but in an answer it is meant.
_PARSERS = {
    keeps: MarkdownIt("js-default", {"html": False, "breaks": keeps}) for keeps in (False, True)
}


def rendered(text: str, folder: str = "/data", *, keep_line_breaks: bool = False) -> Markup:
    """Relative links lead to the files of `folder`."""
    parser = _PARSERS[keep_line_breaks]
    blocks = parser.parse(text)
    for block in blocks:
        if block.type in ("heading_open", "heading_close"):
            # The page has the first two levels.
            block.tag = f"h{min(int(block.tag[1]) + 2, 6)}"
        if alignment := block.attrs.pop("style", None):
            block.attrs["class"] = str(alignment).removeprefix("text-align:")
        if block.type == "table_open":
            block.attrs["tabindex"] = "0"  # So that a keyboard can scroll a wide one.
        block.children = block.children and [_harmless(one, folder) for one in block.children]
    return Markup(parser.renderer.render(blocks, parser.options, {}))


def _harmless(token: Token, folder: str) -> Token:
    if token.type == "image":
        # Fetching it would tell its host who reads this, and whatever its URL was made to carry.
        return Token("text", "", 0, content=f"[Image: {token.content or 'not shown'}]")
    if token.type == "link_open":
        token.attrs = _link_attributes(str(token.attrs["href"]), folder)
    return token


def _link_attributes(href: str, folder: str) -> dict[str, str | int | float]:
    try:
        target = urlsplit(href)
    except ValueError:
        return {}
    if target.scheme in ("http", "https", "mailto"):
        return {"href": href, "title": href, "rel": "noopener noreferrer", "target": "_blank"}
    if target.scheme or target.netloc or not target.path:
        return {}
    path = unquote(target.path)
    whole = paths.normalise(path if path.startswith("/") else f"{folder}/{path}")
    return {"href": link("/console/file", id=whole)}
