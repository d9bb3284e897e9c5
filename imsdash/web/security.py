"""Who may use the server: anyone on this machine, or only those who have signed in."""

import hmac
import secrets
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock
from flask import Flask, Response, g, redirect, render_template, request, session
from flask.sessions import SecureCookieSessionInterface
from flask_limiter import Limiter
from flask_limiter.util import get_remote_address
from flask_talisman import Talisman
from flask_wtf.csrf import CSRFProtect, generate_csrf
from werkzeug.middleware.proxy_fix import ProxyFix

from imsdash.core.serving import Serving, is_loopback
from imsdash.io.files import atomic
from imsdash.services.workspace import Workspace

CSRF_COOKIE = "imsdash_csrf"
_ATTEMPTS = "10 per 5 minutes"
_PROXIED = "imsdash.proxied"
_FORWARDED = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")


def plain(text: str, status: int) -> Response:
    """Return a message that no browser takes for a page."""
    return Response(text, status, mimetype="text/plain")


def guard(server: Flask, settings: Serving, workspace: Workspace) -> str:
    """Put a check before every route. Return the access token, if there is one to print."""
    for path in {"/health", f"{settings.root}health"}:
        server.add_url_rule(path, "health", _health)
    if not settings.needs_sign_in:
        server.before_request(_only_this_machine)
        return ""
    token = "" if settings.password else _kept_secret(settings.folder / "access-token")
    _require_sign_in(server, settings, workspace, settings.password or token)
    return token


def add_headers(server: Flask, script_hashes: Iterable[str]) -> None:
    """Have the browser itself refuse every other host, and any script that is not ours."""
    policy = {
        "default-src": "'self'",
        "script-src": ["'self'", *script_hashes],
        "style-src": "'self' 'unsafe-inline'",  # plotly.js and Dash set styles
        "img-src": "'self' data: blob:",
    } | dict.fromkeys(("object-src", "base-uri", "frame-ancestors"), "'none'")
    Talisman(
        server,
        force_https=False,  # TLS ends at the proxy
        strict_transport_security=False,  # that would bind the proxy's whole host
        content_security_policy=policy | {"form-action": "'self'"},
        referrer_policy="same-origin",
    )

    @server.after_request
    def never_stored(response: Response) -> Response:
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def _health() -> Response:
    return plain("ok", 200)


def _only_this_machine() -> Response | None:
    """A page from elsewhere can still make the user's browser call loopback; refuse that."""
    g.user = "local"
    if any(name in request.headers for name in _FORWARDED):
        return plain("Behind a proxy, imsdash needs sign-in. Start it with --trusted-proxy.", 403)
    embedded = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and (
        request.headers.get("Sec-Fetch-Dest") != "document"
    )
    foreign = request.origin not in (None, request.host_url.rstrip("/"))
    if embedded or foreign or not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
        return plain("This imsdash answers only its own pages, on this machine.", 403)
    return None


def _kept_secret(path: Path) -> str:
    with FileLock(path.with_suffix(".lock")):
        if not (path.exists() and path.read_text().strip()):
            with atomic(path) as draft:
                draft.touch(0o600)
                draft.write_text(secrets.token_urlsafe(24))
    return path.read_text().strip()


class _Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


def _believe_only(proxy: str, server: Flask) -> None:
    direct, forwarded = server.wsgi_app, ProxyFix(server.wsgi_app, x_host=1)

    def dispatch(environ: dict[str, Any], start_response: Any) -> Any:
        environ[_PROXIED] = environ.get("REMOTE_ADDR") == proxy
        return (forwarded if environ[_PROXIED] else direct)(environ, start_response)

    server.wsgi_app = dispatch  # type: ignore[method-assign]


def _require_sign_in(server: Flask, settings: Serving, workspace: Workspace, secret: str) -> None:
    root, key = settings.root, _kept_secret(settings.folder / "session-key")
    server.config.update(
        SECRET_KEY=hmac.digest(key.encode(), secret.encode(), "sha256"),  # a new one signs all out
        SESSION_COOKIE_NAME="imsdash",
        SESSION_COOKIE_PATH=root,
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=timedelta(hours=12),
        WTF_CSRF_TIME_LIMIT=None,
        WTF_CSRF_SSL_STRICT=False,  # proxies often rewrite the host; the token does not need it
    )
    server.session_interface = _Sessions()
    if settings.trusted_proxy:
        _believe_only(settings.trusted_proxy, server)

    @server.before_request
    def signed_in() -> Any:
        proxied = settings.user_header and request.environ[_PROXIED]
        g.user = (proxied and request.headers.get(settings.user_header)) or session.get("user")
        if g.user or request.endpoint in ("health", "sign_in"):
            return None
        if request.method == "GET" and request.path.rstrip("/") == root.rstrip("/"):
            return redirect(f"{root}sign-in?{request.query_string.decode('latin-1')}".rstrip("?"))
        return plain("Sign in first.", 401)

    CSRFProtect(server)
    limiter = Limiter(get_remote_address, app=server, storage_uri="memory://")
    server.extensions["imsdash.limiter"] = limiter  # its decorators hold it only weakly

    def page(problem: str = "", status: int = 200) -> tuple[str, int]:
        secret_name = "Password" if settings.password else "Access token"
        return render_template("sign_in.html", problem=problem, secret_name=secret_name), status

    @server.route(f"{root}sign-in", methods=["GET", "POST"])
    @limiter.limit(_ATTEMPTS, methods=["POST"], deduct_when=lambda reply: reply.status_code == 401)
    def sign_in() -> Any:
        if request.method != "POST":
            return page()
        given, name = (request.form.get(each, "").strip() for each in ("secret", "name"))
        if not hmac.compare_digest(given.encode(), secret.strip().encode()):
            workspace.audit(get_remote_address(), "failed sign-in")
            return page("That is not right. Try again.", 401)
        session.clear()
        name = name.replace(secret, "")[:60]  # it may have been pasted into both fields
        session["user"] = f"{name or 'someone'} at {get_remote_address()}"
        workspace.audit(session["user"], "sign-in")
        return redirect(f"{root}?{request.query_string.decode('latin-1')}".rstrip("?"), 303)

    @server.post(f"{root}sign-out")
    def sign_out() -> Response:
        session.clear()
        return plain("Signed out.", 200)

    server.register_error_handler(429, lambda _: page("Too many attempts. Wait five minutes.", 429))

    @server.after_request
    def with_csrf_cookie(response: Response) -> Response:
        if g.get("user") and request.path == root:
            response.set_cookie(
                CSRF_COOKIE, generate_csrf(), path=root, secure=request.is_secure, samesite="Lax"
            )
        return response
