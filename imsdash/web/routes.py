"""What travels as plain HTTP: images, downloads, uploads and the readout under the pointer."""

import io
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, Response, g, redirect, request, send_file
from werkzeug.exceptions import HTTPException

from imsdash.core.errors import ImsdashError
from imsdash.export import downloads
from imsdash.figures import catalogue, stain_images
from imsdash.figures.address import dataset_id, open_dataset, open_view, starting_query
from imsdash.io import model_file
from imsdash.services.jobs import explain
from imsdash.services.workspace import Workspace
from imsdash.web.context import library_stamp
from imsdash.web.security import plain

_FARTHEST = 2**31 - 1
_ZOOMS = range(-20, 21)


def blueprint(workspace: Workspace, root: str) -> Blueprint:
    """Return the routes."""
    routes, library = Blueprint("imsdash", __name__), workspace.library

    @routes.errorhandler(Exception)
    def explained(error: Exception) -> Any:
        if isinstance(error, HTTPException):
            return error
        return plain(explain(error), 400 if isinstance(error, ImsdashError) else 500)

    @routes.before_app_request
    def open_first_section() -> Any:
        if request.path != root or request.args.get("section"):
            return None
        if first := workspace.first_section():
            given = {name: text for name, text in request.args.items() if text}
            return redirect(f"{root}?{urlencode(starting_query(first) | given)}")
        return None

    @routes.get("stamp")
    def stamp() -> Response:
        return plain(library_stamp(workspace, dataset_id(workspace, request.args)), 200)

    @routes.get("thumbnail/<section>.png")
    def thumbnail(section: str) -> Response:
        return Response(library.sections.thumbnail(section), mimetype="image/png")

    @routes.get("stain/<int(signed=True):zoom>/<int(signed=True):x>/<int(signed=True):y>.jpg")
    def stain_tile(zoom: int, x: int, y: int) -> Response:
        if zoom not in _ZOOMS or max(abs(x), abs(y)) > _FARTHEST:
            raise ImsdashError("There is no such tile.")
        dataset = open_dataset(workspace, request.args)
        image = stain_images.tile(dataset, zoom, x, y, aligned="unaligned" not in request.args)
        image.save(data := io.BytesIO(), "JPEG", quality=90)
        kept = {"Cache-Control": "private, max-age=3600"}  # its address changes with its content
        return Response(data.getvalue(), mimetype="image/jpeg", headers=kept)

    @routes.get("readout/<figure>/<int:part>/<int:column>/<int:row>")
    def readout(figure: str, part: int, column: int, row: int) -> list[str]:
        view = open_view(workspace, request.args)
        pixel = view.section.grid.pixel_at(min(column, _FARTHEST), min(row, _FARTHEST))
        return catalogue.readout(figure, part, view, pixel)

    @routes.get("export/<what>")
    def export(what: str) -> Response:
        dataset = open_dataset(workspace, request.args)
        file = downloads.export(open_view(workspace, request.args, dataset), what)
        workspace.audit(g.user, "export", section=dataset.id, file=file.name)
        return _attachment(file)

    @routes.get("model/<model_id>")
    def model(model_id: str) -> Response:
        data = model_file.to_bytes(library.models.load(model_id))
        name = f"{downloads.file_name(library.models.get(model_id).name)}.imsmodel"
        workspace.audit(g.user, "export", model=model_id, file=name)
        return _attachment(downloads.Download(name, "application/zip", data))

    @routes.post("uploads")
    def start_upload() -> dict[str, Any]:
        return {"upload": workspace.uploads.start(request.get_json())}

    @routes.route("uploads/<upload>", methods=["GET", "PUT", "DELETE"])
    def upload(upload: str) -> dict[str, Any]:
        if request.method == "DELETE":
            workspace.uploads.discard(upload)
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
