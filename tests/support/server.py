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

    @property
    def jobs(self):
        """The names of all the job callbacks."""
        states = (str(given["id"]) for callback in self.callbacks for given in callback["state"])
        return [state.removesuffix("-sent") for state in states if state.endswith("-sent")]

    def post(self, component, values=None):
        """Call the callback that has a component as an input, with `values` by component id."""
        stores = {"address": self.address, "settled": self.address, "imports-pending": 0}
        values = stores | (values or {})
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
            time.sleep(0.02)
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
        return " ".join(notice["message"] for notice in shown[-1:] if notice["color"] == "red")

    def submit(self, action, name, target):
        """Fill in a dialog's name, and press its button."""
        return self.act(action, {f"{action}-name": name, "dialog-target": target})

    def rows(self, job):
        """Return the rows of the grid that a job fills."""
        return next(props["rowData"] for props in self.ask(job).values() if "rowData" in props)

    def select(self, number):
        """Click a cluster's row, and return what the Selection tab's buttons then act on."""
        self.change({"tab": "clusters"})
        self.change(dict(parse_qsl(self.rows("tables")[number - 1]["link"])))
        return {"selection-target": self.ask("selection")["selection-target"]["data"]}

    def act_on_cluster(self, number, action):
        return self.act(f"selection-{action}", self.select(number))

    def name_cluster(self, number, name):
        return self.act("selection-name", self.select(number) | {"selection-name": name})

    def hand_over(self, store, *paths):
        """Upload files, and tell the page as the upload script does."""
        return self.act(store, {store: {"upload": self.upload(*paths), "address": self.address}})

    def import_files(self, *paths):
        """Upload and import files, and return what the imports have to say."""
        assert self.hand_over("uploaded-sections", *paths) == ""
        return words(self.ask("imports")["imports"])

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


def words(part):
    """Return the text that the components in an answer show."""
    if isinstance(part, list):
        return " ".join(filter(None, map(words, part)))
    if isinstance(part, dict):
        if "namespace" in part:
            return words(part["props"].get("children"))
        return words(part["children"] if "children" in part else list(part.values()))
    return part if isinstance(part, str) else ""


def pictures(answer):
    return re.findall(r"data:image/png;base64,[\w+/=]+", json.dumps(answer))
