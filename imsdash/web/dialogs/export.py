"""The dialogs that offer files."""

from dash import MATCH, Dash, Input, ctx, html

from imsdash.export import downloads
from imsdash.services.workspace import Workspace
from imsdash.web import header
from imsdash.web.components import dialog
from imsdash.web.components.buttons import download, note, row


def _formats(figure: str) -> html.Div:
    return row(
        *(download(kind.upper(), f"export/{figure}.{kind}") for kind in downloads.FIGURE_FORMATS)
    )


def register(app: Dash, _workspace: Workspace) -> None:
    """Open the dialogs."""

    @app.callback(Input(header.EXPORT, "n_clicks"), prevent_initial_call=True)
    def offer_everything(_clicks: int) -> None:
        files = [
            row(download(name, f"export/{name}"), note(text), kind="choice")
            for name, (text, _, _) in downloads.WHOLE.items()
        ]
        maps = [html.H3("The three maps"), _formats("panes")]
        hint = note("Every other figure has an export button of its own.")
        dialog.open_dialog("Export", [html.H3("The whole analysis"), *files, *maps, hint])

    @app.callback(
        Input({"type": "export-figure", "figure": MATCH}, "n_clicks"), prevent_initial_call=True
    )
    def offer_figure(_clicks: int) -> None:
        children = [note("CSV holds its numbers."), _formats(ctx.triggered_id.figure)]
        dialog.open_dialog("Export this figure", children, size="sm")
