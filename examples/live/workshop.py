"""The workshop system of the invented Tidewater Cycles, as an MCP server on this machine.

python examples/live/workshop.py [PORT]
"""

import sys
from typing import Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

REPAIRS: list[dict[str, Any]] = [
    {"id": "R-811", "customer": "Harbour Bakery", "fleet": 1, "days": 4, "part": "brake-pads"},
    {"id": "R-812", "customer": "Swift Couriers", "fleet": 12, "days": 6, "part": "motor"},
    {"id": "R-813", "customer": "Pier Plumbing", "fleet": 2, "days": 1, "part": "chain"},
    {"id": "R-814", "customer": "Swift Couriers", "fleet": 12, "days": 2, "part": "brake-pads"},
]
STOCK = {"brake-pads": 1, "chain": 9, "motor": 0}
READ_ONLY = ToolAnnotations(read_only_hint=True)

server = MCPServer("workshop")


@server.tool(annotations=READ_ONLY)
def open_repairs() -> dict[str, Any]:
    """Lists open repairs: the size of the customer's fleet, the days waited and the part needed."""
    return {"repairs": REPAIRS}


@server.tool(annotations=READ_ONLY)
def stock(part: Literal["brake-pads", "chain", "motor"]) -> dict[str, Any]:
    """Says how many of a part are on the shelf."""
    return {"part": part, "onShelf": STOCK[part]}


@server.tool()
def close_repair(repair_id: str) -> str:
    """Closes a repair. It changes something, so `connector add` refuses it."""
    if not (found := [repair for repair in REPAIRS if repair["id"] == repair_id]):
        raise ToolError("There is no such repair.")
    REPAIRS.remove(found[0])
    return "Closed."


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]) if sys.argv[1:] else 8900)
