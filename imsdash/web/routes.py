"""What travels as plain HTTP: images, downloads, uploads and the readout under the pointer."""

import io
from importlib.resources import files
from typing import Any

from flask import Blueprint, Response, g, request, send_file
from werkzeug.exceptions import HTTPException

from imsdash.core.errors import ImsdashError
from imsdash.export import downloads
from imsdash.figures import catalogue, overlays
from imsdash.io import model_file
from imsdash.services.jobs import explain
from imsdash.services.workspace import Workspace
from imsdash.web.security import plain
from imsdash.web.visit import Visit

PLOTLY = "plotly.min.js"


def blueprint(workspace: Workspace) -> Blueprint:
    """Return the routes."""
    routes, library = Blueprint("imsdash", __name__), workspace.library

    def visit() -> Visit:
        return Visit(workspace, request.args.to_dict(), g.user)

    @routes.errorhandler(Exception)
    def explained(error: Exception) -> Any:
        if isinstance(error, HTTPException):
            return error
        return plain(explain(error), 400 if isinstance(error, ImsdashError) else 500)

    @routes.get(PLOTLY)
    def plotly_js() -> Response:
        return send_file(str(files("plotly") / "package_data" / PLOTLY))

    @routes.get("ping")
    def ping() -> Response:
        return plain("ok", 200)

    @routes.get("thumbnail/<section>.png")
    def thumbnail(section: str) -> Response:
        return Response(library.thumbnail(library.entry(section)), mimetype="image/png")

    @routes.get("<any(stain, 'stain-aligned'):kind>.jpg")
    def stain(kind: str) -> Response:
        view = visit().view
        image = view.notes.stain_image() if kind == "stain" else overlays.stain_under(view)
        image.save(data := io.BytesIO(), "JPEG", quality=90)
        kept = {"Cache-Control": "private, max-age=3600"}  # its address changes with its content
        return Response(data.getvalue(), mimetype="image/jpeg", headers=kept)

    @routes.get("readout/<figure>/<int:part>/<int:column>/<int:row>")
    def readout(figure: str, part: int, column: int, row: int) -> dict[str, Any]:
        view = visit().view
        pixel = view.section.grid.pixel_at(min(column, 2**31 - 1), min(row, 2**31 - 1))
        return {"pixel": pixel, "lines": catalogue.readout(figure, part, view, pixel)}

    @routes.get("export/<what>")
    def export(what: str) -> Response:
        asked = visit()
        file = downloads.export(asked.view, what)
        asked.audit("export", section=asked.view.notes.section_id, file=file.name)
        return _attachment(file)

    @routes.get("model/<model_id>")
    def model(model_id: str) -> Response:
        data = model_file.to_bytes(library.model(model_id))
        name = f"{downloads.file_name(library.models()[model_id])}.imsmodel"
        visit().audit("export", model=model_id, file=name)
        return _attachment(downloads.Download(name, "application/zip", data))

    @routes.post("uploads")
    def start_upload() -> dict[str, Any]:
        return {"upload": workspace.uploads.start(request.get_json())}

    @routes.route("uploads/<upload>", methods=["GET", "PUT", "DELETE"])
    def upload(upload: str) -> dict[str, Any]:
        if request.method == "DELETE":
            workspace.imports.release(upload)
            return {}
        if request.method == "PUT":
            offset = request.args.get("offset", -1, int)
            return {"offset": workspace.uploads.append(upload, offset, request.stream)}
        return {"offset": workspace.uploads.offset(upload)}

    return routes


def _attachment(file: downloads.Download) -> Response:
    data = io.BytesIO(file.data)
    response = send_file(data, file.media_type, as_attachment=True, download_name=file.name)
    response.headers["Cache-Control"] = "no-store"
    return response
