"""Other people's Markdown as HTML: no raw HTML, no images, and no link that runs anything."""

from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from skillkeep.api.console.pages import link
from skillkeep.text import paths

_FOR_FILES = MarkdownIt("js-default", {"html": False})
# In a file a line break only wraps a paragraph, but in an answer it is meant.
_FOR_ANSWERS = MarkdownIt("js-default", {"html": False, "breaks": True})
# From a path that a link names to the page that shows it.
_Resolver = Callable[[str], str]


def rendered(text: str, folder: str, org: str = "") -> Markup:
    """Renders a file. Relative links lead to the files of `folder`."""
    return _html(_FOR_FILES, text, lambda path: _page_of(path, folder, org))


def rendered_answer(text: str, downloads: dict[str, str]) -> Markup:
    """Renders an answer. Links lead to the files that came with it, or else to documents."""

    def resolve(path: str) -> str:
        download = None if path.startswith("/data/") else downloads.get(paths.name_of(path))
        return download or _page_of(path, "/data")

    return _html(_FOR_ANSWERS, text, resolve)


def _page_of(path: str, folder: str, org: str = "") -> str:
    whole = paths.normalise(path if path.startswith("/") else f"{folder}/{path}")
    return link("/console/file", id=whole, org=org)


def _html(parser: MarkdownIt, text: str, resolve: _Resolver) -> Markup:
    blocks = parser.parse(text)
    _keep_numbers(blocks)
    for block in blocks:
        if block.type in ("heading_open", "heading_close"):
            # The page has the first two levels.
            block.tag = f"h{min(int(block.tag[1]) + 2, 6)}"
        if alignment := block.attrs.pop("style", None):
            block.attrs["class"] = str(alignment).removeprefix("text-align:")
        if block.type == "table_open":
            block.attrs["tabindex"] = "0"  # So that a keyboard can scroll a wide one.
        block.children = block.children and [_harmless(one, resolve) for one in block.children]
    return Markup(parser.renderer.render(blocks, parser.options, {}))


def _keep_numbers(blocks: list[Token]) -> None:
    """Keeps list numbers 3, 7 and 12 from showing as 3, 4 and 5. Only a repeated one counts on."""
    previous: dict[int, str] = {}
    for block in blocks:
        if block.type == "ordered_list_open":
            previous.pop(block.level + 1, None)
        elif block.type == "list_item_open" and block.info:
            if block.info != previous.get(block.level):
                block.attrs["value"] = int(block.info)
            previous[block.level] = block.info


def _harmless(token: Token, resolve: _Resolver) -> Token:
    if token.type == "image":
        # Fetching it would tell its host who reads this, and whatever its URL was made to carry.
        return Token("text", "", 0, content=f"[Image: {token.content or 'not shown'}]")
    if token.type == "link_open":
        token.attrs = _link_attributes(str(token.attrs["href"]), resolve)
    return token


def _link_attributes(href: str, resolve: _Resolver) -> dict[str, str | int | float]:
    try:
        target = urlsplit(href)
    except ValueError:
        return {}
    if target.scheme in ("http", "https", "mailto"):
        return {"href": href, "title": href, "rel": "noopener noreferrer", "target": "_blank"}
    if target.scheme or target.netloc or not target.path:
        return {}
    return {"href": resolve(unquote(target.path))}
