"""``serve``."""

import logging
import os
import signal
import sys
import webbrowser
from argparse import Namespace

import waitress

from imsdash.cli import common
from imsdash.compute import jit
from imsdash.core import progress
from imsdash.core.errors import ImsdashError
from imsdash.core.serving import Serving, is_loopback
from imsdash.services.editor import Editor
from imsdash.services.region_edits import import_regions
from imsdash.services.section_import import add_demo, import_in_place
from imsdash.services.workspace import Workspace
from imsdash.store.records import Author
from imsdash.web import create_app

_THREADS = 64  # most of them only wait for a job


def _fill(workspace: Workspace, arguments: Namespace) -> None:
    """Import the inputs or, if the library would be empty, the demo."""
    library, user = workspace.library, "command line"
    for path, annotation_files in common.with_annotations(arguments.inputs):
        section = import_in_place(library, path, common.reading_of(arguments), user)
        workspace.audit(user, "import", section=section.id, name=section.title)
        for annotation_file in annotation_files:
            editor = Editor(workspace.open(section.id), Author(user))
            if misfit := import_regions(editor, annotation_file)[1]:
                common.say(f"{annotation_file.name}: {misfit}")
        workspace.preferred_section = workspace.preferred_section or section.id
    if not library.sections.all():
        add_demo(library, user)


def serve(arguments: Namespace) -> None:
    """Serve the dashboard until it is interrupted."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    given = {
        name: getattr(arguments, name, None) or os.environ.get(f"IMSDASH_{name.upper()}")
        for name in Serving.options()
    }
    settings = Serving.parse(given)
    site = create_app(settings)
    try:
        jit.load_all()  # so that no visitor waits for it
        _fill(site.workspace, arguments)
        try:
            server = waitress.create_server(
                site.app.server, host=settings.host, port=settings.port, ident="imsdash",
                threads=_THREADS, connection_limit=500, asyncore_use_poll=True,
                max_request_body_size=64 * 2**20,
                inbuf_overflow=9 * 2**20,  # an upload's slice stays in memory
                clear_untrusted_proxy_headers=False,  # web.security judges them
            )  # fmt: skip
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or "The host is not valid"
            raise ImsdashError(
                f"Cannot listen on {settings.host}, port {settings.port}: {reason}. Try another "
                "--port."
            ) from None
        port = getattr(server, "effective_port", None) or server.effective_listen[0][1]
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        address = f"http://{host}:{port}{settings.root}"
        if site.token:
            common.say(f"Sign in with this access token: {site.token}")
        common.say(
            f"imsdash is running at {address} (Ctrl+C stops it). Its library is in "
            f"{settings.folder}"
        )
        if arguments.open and is_loopback(settings.host):
            webbrowser.open(address)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        with progress.listening(lambda *_: None):
            server.run()
    finally:
        site.workspace.close()
