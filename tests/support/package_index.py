"""An index of Python packages on loopback, with wheels that are made on the spot."""

import io
import zipfile

from werkzeug import Request, Response

from skillkeep_cli.dev_server.stack import serve_on_loopback, url_of


class PackageIndex:
    def __init__(self):
        self.files, self.asked, self.password = {}, [], None
        self._server = serve_on_loopback(Request.application(self._respond))
        self.url = f"{url_of(self._server)}/simple"

    def close(self):
        self._server.shutdown()

    def add(self, name, version, *needs, files=None):
        """Its module has `VERSION`."""
        about = f"{name}-{version}.dist-info"
        metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
        contents = {
            f"{name}.py": f"VERSION = {version!r}",
            f"{about}/METADATA": "\n".join([*metadata, *(f"Requires-Dist: {n}" for n in needs)]),
            f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            **(files or {}),
        }
        record = "".join(f"{path},,\n" for path in [*contents, f"{about}/RECORD"])
        with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as wheel:
            for path, content in (contents | {f"{about}/RECORD": record}).items():
                wheel.writestr(path, content)
        self.files[f"{name}-{version}-py3-none-any.whl"] = data.getvalue()

    def downloads(self):
        return {path.removeprefix("/files/") for path in self.asked if path.startswith("/files/")}

    def _respond(self, request):
        self.asked.append(request.path)
        if self.password and self.password != getattr(request.authorization, "password", None):
            return Response(status=401)
        kind, _, name = request.path.strip("/").partition("/")
        if kind == "files" and name in self.files:
            return Response(self.files[name], mimetype="application/octet-stream")
        links = [f'<a href="/files/{n}">{n}</a>' for n in self.files if n.startswith(f"{name}-")]
        return Response("\n".join(links), 200 if links else 404, mimetype="text/html")
