"""Any method and path that no other function takes.

Without a route, API Gateway would read a Bearer key as an AWS signature, and complain of that.
"""

from skillkeep.calls.http import Request, Response, lambda_handler
from skillkeep.errors import not_found


def _respond(request: Request) -> Response:
    # A person who was given only the PublicUrl. The REST API has a stage, and no console.
    is_public_root = request.path == "/" and request.call.base_url == request.origin
    if (
        is_public_root
        and request.method == "GET"
        and "text/html" in request.headers.get("accept", "")
    ):
        return Response(303, headers={"Location": "/console"})
    raise not_found("No route has this method and path: see /openapi.json.")


handler = lambda_handler("not_found", _respond)
