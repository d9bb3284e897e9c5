"""Set up Flask-Caching, in this process or on Redis, so that it holds bytes and never pickles."""

import threading
from typing import Any

import flask_caching
from cachelib.serializers import BaseSerializer
from cachetools import LRUCache
from flask import Flask
from flask_caching.backends.base import BaseCache

from imsdash.core.errors import ImsdashError
from imsdash.core.serving import Serving
from imsdash.pipeline.cache import Cache
from imsdash.pipeline.memory import Gate, machine_bytes

_REDIS_KEEPS_S = 86_400


class BudgetCache(BaseCache):
    """The embedded back end. Flask-Caching's own count entries, not bytes, and ignore use."""

    def __init__(self, budget: float) -> None:
        super().__init__()
        self.entries: LRUCache[str, bytes] = LRUCache(budget, lambda data: len(data) + 300)
        self._guard = threading.Lock()

    @classmethod
    def factory(cls, app: Flask, config: dict[str, Any], args: Any, kwargs: Any) -> "BudgetCache":
        """Make the back end for Flask-Caching."""
        return cls(config["CACHE_BYTES"])

    def get(self, key: str) -> bytes | None:
        """Return the stored bytes, or None."""
        with self._guard:
            return self.entries.get(key)

    def set(self, key: str, value: bytes, timeout: Any = None) -> bool:
        """Store bytes that fit, pushing out those that were used longest ago."""
        if fits := self.entries.getsizeof(value) <= self.entries.maxsize:
            with self._guard:
                self.entries[key] = value
        return fits


class _Unchanged(BaseSerializer):
    def dumps(self, value: Any, protocol: int = 0) -> Any:
        return value

    def loads(self, bvalue: Any) -> Any:
        return bvalue


def make_cache(server: Flask, settings: Serving) -> Cache:
    """Share the memory: by default a quarter for the cache and a half for running work."""
    budget = settings.cache * 1e6 if settings.cache else min(machine_bytes() / 4, 2e9)
    gate = Gate(settings.memory * 1e6 if settings.memory else machine_bytes() / 2)
    config: dict[str, Any] = {"CACHE_TYPE": f"{__name__}.BudgetCache", "CACHE_BYTES": budget / 8}
    if settings.redis_url:
        config = {
            "CACHE_TYPE": "RedisCache",
            "CACHE_REDIS_URL": settings.redis_url,
            "CACHE_SERIALIZER": _Unchanged,
            "CACHE_DEFAULT_TIMEOUT": _REDIS_KEEPS_S,
            "CACHE_OPTIONS": {"socket_timeout": 1, "socket_connect_timeout": 1},
        }
    try:
        backend = flask_caching.Cache(server, with_jinja2_ext=False, config=config).cache
    except RuntimeError:
        raise ImsdashError("--redis-url needs imsdash's `redis` extra.") from None
    except ValueError:
        raise ImsdashError("The Redis address must look like redis://host:6379.") from None
    return Cache(backend, budget * 7 / 8, gate)
