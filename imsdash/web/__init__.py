"""The dashboard. Only this package knows Dash and Flask."""

import mimetypes
from functools import partial
from pathlib import Path
from typing import NamedTuple

# Dash's encoder looks pandas up in every answer, and fails while another thread is importing it.
import pandas  # noqa: F401
from dash import Dash
from flask import Flask
from flask_compress import Compress

from imsdash.core.serving import Serving
from imsdash.services.workspace import Workspace
from imsdash.web import cache_backend, feedback, routes, security, shell

_PACKAGE = Path(__file__).parents[1]


class Site(NamedTuple):
    """A dashboard that is ready to be served."""

    app: Dash
    workspace: Workspace
    token: str
    """The generated access token, if signing in takes one."""


def create_app(settings: Serving) -> Site:
    """Put the dashboard together."""
    # Windows takes these from its registry, where they can be wrong.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    server = Flask(__name__, static_folder=None)
    import_dir = Path(settings.import_dir).absolute() if settings.import_dir else None
    workspace = Workspace(settings.folder, cache_backend.make_cache(server, settings), import_dir)
    token = security.guard(server, settings, workspace)  # first, so that it sees every request
    if settings.needs_sign_in:  # on one machine, compressing takes longer than it saves
        server.config["COMPRESS_MIMETYPES"] = ["text/javascript", "application/javascript"]
        Compress(server)
    installed = _PACKAGE / "assets"
    app = Dash(
        __name__,
        server=server,  # type: ignore[arg-type]
        title="imsdash",
        update_title=None,
        url_base_pathname=settings.root,
        assets_folder=str(installed if installed.is_dir() else _PACKAGE.parent / "assets"),
        suppress_callback_exceptions=True,  # a page's components exist only while it is open
        on_error=feedback.show_error,
        csrf_token_name=security.CSRF_COOKIE,
        shared_storage=None,
        enable_mcp=False,
        add_log_handler=False,
    )
    app.index_string = app.index_string.replace("<html>", '<html lang="en">')
    app.layout = partial(shell.layout, workspace, can_sign_out=settings.needs_sign_in)
    shell.register(app, workspace)
    server.register_blueprint(routes.blueprint(workspace, settings.root), url_prefix=settings.root)
    security.add_headers(server, app.csp_hashes())
    return Site(app, workspace, token)
