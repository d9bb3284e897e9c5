"""Run `imsdash serve` as a process, and talk to it as a browser tab does."""

import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import requests

from imsdash.core.lazy import cached_property
from tests.support.sections import ROOT

IMSDASH = (sys.executable, "-m", "imsdash")
_tabs = itertools.count()


def program(name):
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


class Server:
    def __init__(self, folder, *arguments, command=IMSDASH, env=None, cwd=ROOT):
        self.folder, self.port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        options = ["--port", self.port, "--data-dir", folder, *arguments]
        self._command = [*command, "serve", *map(str, options)]
        self._options = {"env": os.environ | (env or {}), "cwd": cwd}
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def start(self):
        self.process = subprocess.Popen(self._command, stderr=self._log, **self._options)
        wait_for(lambda: self.process.poll() is not None or listening(self.port), 240)
        assert self.process.poll() is None, self.log
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()
        self._log.close()


class Tab:
    """Calls the callbacks as Dash's renderer does, through `requests` or Flask's test client."""

    def __init__(self, client=None, root="/", headers=None):
        self.client, self.root, self.headers = client or requests, root, headers or {}
        self.name, self.serial, self.query = f"tab{next(_tabs)}", 0, {}

    @property
    def address(self):
        query = urlencode(self.query)
        return {"query": query, "tab": self.name, "serial": self.serial, "from_control": False}

    @cached_property
    def callbacks(self):
        return _json(self.client.get(f"{self.root}_dash-dependencies", headers=self.headers))

    def post(self, component, values=None):
        """Call the callback that has a component as an input, with `values` by component id."""
        values = {"address": self.address, "settled": self.address} | (values or {})
        callback = next(
            callback
            for callback in self.callbacks
            if not callback["clientside_function"]
            and any(given["id"] == component for given in callback["inputs"])
        )
        outputs = [] if callback["no_output"] else callback["output"].strip(".").split("...")
        body = {
            "output": callback["output"],
            "outputs": [_dependency(*output.rsplit(".", 1)) for output in outputs],
            "changedPropIds": [],
        }
        for kind in ("inputs", "state"):
            body[kind] = [given | {"value": values.get(given["id"])} for given in callback[kind]]
        address = f"{self.root}_dash-update-component"
        return self.client.post(address, json=body, headers=self.headers)

    def once(self, job):
        """Ask a job callback once. Return its outputs by id, or None if the address is old."""
        reply = self.post(f"{job}-poll")
        assert reply.status_code in (200, 204), reply.text
        return _json(reply)["response"] if reply.status_code == 200 else None

    def ask(self, job):
        """Poll a job callback until it is done."""
        while (answer := self.once(job))[f"{job}-poll"]["max_intervals"]:
            pass
        return answer

    def change(self, changes):
        query = self.query | changes
        self.query = {name: str(value) for name, value in query.items() if value != ""}
        self.serial += 1

    def go(self, **changes):
        """Change the address as a control does, and return the maps' outputs."""
        self.change(changes)
        return self.ask("panes")

    def problem(self, job="panes"):
        """Return what stands in the place of a job's result."""
        status = self.ask(job)[f"{job}-status"]["children"]
        return status["props"]["children"][0]["props"]["children"] if status else ""

    def act(self, component, values=None):
        """Run an action, follow its change of address, and return the problem that it showed."""
        reply = self.post(component, values)
        assert reply.status_code in (200, 204), reply.text
        effects = _json(reply).get("sideUpdate", {}) if reply.status_code == 200 else {}
        message = effects.get("navigate", {}).get("data", {})
        if whole := message.get("address") or message.get("open"):
            self.query = dict(parse_qsl(whole))
        self.change(message.get("changes", {}))
        shown = effects.get("notifications", {}).get("sendNotifications", [])
        return " ".join(notice["message"] for notice in shown if notice["color"] == "red")

    def get(self, path):
        return self.client.get(f"{self.root}{path}?{urlencode(self.query)}", headers=self.headers)

    def upload(self, *paths):
        listed = [[path.name, path.stat().st_size] for path in paths]
        reply = self.client.post(f"{self.root}uploads", json=listed, headers=self.headers)
        upload = re.search("[0-9a-f]{32}", reply.text)[0]
        data = b"".join(path.read_bytes() for path in paths)
        for at in range(0, len(data), 8 << 20):
            address = f"{self.root}uploads/{upload}?offset={at}"
            reply = self.client.put(address, data=data[at : at + (8 << 20)], headers=self.headers)
            assert reply.status_code == 200, reply.text
        return upload


def _json(reply):
    return json.loads(reply.text)


def _dependency(component, name):
    return {
        "id": json.loads(component) if component.startswith("{") else component,
        "property": name,
    }


def pictures(answer):
    return re.findall(r"data:image/png;base64,[\w+/=]+", json.dumps(answer))
