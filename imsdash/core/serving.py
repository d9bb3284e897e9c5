"""The server's settings. Each is a flag, or a variable such as ``IMSDASH_DATA_DIR``."""

import ipaddress
import re
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from imsdash.core.errors import ImsdashError
from imsdash.core.options import Settings, option


def is_loopback(host: str) -> bool:
    """Tell whether a host name or address can only mean this machine."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True, kw_only=True, repr=False)
class Serving(Settings):
    """docs/deployment.md has the table of these."""

    host: str = option(
        "127.0.0.1", "Host", "The address to listen on. Any but loopback requires sign-in."
    )
    port: int = option(
        8050, "Port", "The port to listen on; 0 takes a free one.", number=int, high=65535
    )
    data_dir: str = option("", "Data directory", "Where the library is kept.", metavar="DIR")
    import_dir: str = option(
        "", "Import folder", "A folder whose files users may open in place.", metavar="DIR"
    )
    cache: float | None = option(
        None,
        "Cache size",
        "Megabytes for cached matrices and results.",
        number=float,
        low=1,
        high=10**7,
        metavar="MB",
    )
    memory: float | None = option(
        None,
        "Working memory",
        "Megabytes for all running computations.",
        number=float,
        low=1,
        high=10**7,
        metavar="MB",
    )
    redis_url: str = option("", "Redis", "A Redis server to keep results in.", metavar="URL")
    prefix: str = option(
        "", "Path prefix", "The path under which a proxy serves imsdash.", metavar="/PATH"
    )
    trusted_proxy: str = option(
        "", "Trusted proxy", "The IP address of the reverse proxy.", metavar="IP"
    )
    user_header: str = option(
        "",
        "User header",
        "The header in which that proxy names the signed-in user.",
        metavar="NAME",
    )
    password: str = option(
        "", "Password", "Replaces the generated access token. Only IMSDASH_PASSWORD sets it."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"/?([\w-]+/?)*", self.prefix):
            raise ImsdashError("The path prefix may hold only letters, digits, - and /.")
        if self.user_header and not self.trusted_proxy:
            raise ImsdashError(
                "A user header is believed only from a proxy. Set --trusted-proxy too."
            )
        if self.import_dir and not Path(self.import_dir).is_dir():
            raise ImsdashError(f"The import folder {self.import_dir} does not exist.")
        if self.password and len(self.password) < 8:
            raise ImsdashError("The password needs at least 8 characters.")
        try:
            ipaddress.ip_address(self.trusted_proxy or "::1")
        except ValueError:
            raise ImsdashError("The trusted proxy must be one IP address.") from None

    @property
    def folder(self) -> Path:
        """The data directory."""
        return Path(
            self.data_dir or platformdirs.user_data_dir("imsdash", appauthor=False)
        ).absolute()

    @property
    def root(self) -> str:
        """The path of the dashboard, with a slash at both ends."""
        return f"/{self.prefix.strip('/')}/".replace("//", "/")

    @property
    def needs_sign_in(self) -> bool:
        """Whether anyone but this machine's users could reach the server."""
        return not is_loopback(self.host) or bool(self.trusted_proxy or self.password)
