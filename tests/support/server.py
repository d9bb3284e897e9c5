"""Run `imsdash serve` as a process, and talk to it as a browser tab does."""

import html
import itertools
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import requests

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
    """Speaks the callbacks' protocol, through `requests` or Flask's test client."""

    def __init__(self, client=None, root="/", headers=None):
        self.client, self.root, self.headers = client or requests, root, headers or {}
        self.name, self.ticket, self.query, self.seen = f"tab{next(_tabs)}", 0, {}, None

    def post(self, line, question):
        body = {
            "output": f"answer-{line}.data",
            "outputs": {"id": f"answer-{line}", "property": "data"},
            "inputs": [{"id": f"ask-{line}", "property": "data", "value": question}],
            "changedPropIds": [f"ask-{line}.data"],
        }
        return self.client.post(
            f"{self.root}_dash-update-component", json=body, headers=self.headers
        )

    def once(self, panel, **more):
        """Ask once under the present ticket; None if that is out of date."""
        line = "action" if panel == "action" else "view"
        question = {"tab": self.name, "ticket": self.ticket, "address": urlencode(self.query)}
        reply = self.post(line, question | {"panels": {panel: ""}, "seen": self.seen} | more)
        if reply.status_code == 204:
            return None
        assert reply.status_code == 200, reply.text
        body = reply.json() if callable(reply.json) else reply.json
        return body["response"][f"answer-{line}"]["data"]["panels"][panel]

    def ask(self, panel, **more):
        self.ticket += 1
        while not (answer := self.once(panel, **more))["done"]:
            pass
        return answer

    def change(self, changes):
        query = changes if changes.get("whole") else self.query | changes
        self.query = {
            key: str(value)
            for key, value in query.items()
            if value != "" and key not in ("whole", "resume")
        }

    def go(self, **changes):
        """Change the address as a control does, and return the frame."""
        previous = urlencode(self.query)
        self.change(changes)
        frame = self.ask("frame", previous=previous)
        self.change(frame.get("patch", {}))
        self.seen = frame.get("revision")
        return frame

    def act(self, action, **values):
        """Run an action, follow it, and return its problem."""
        answer = self.ask("action", action=action, values=values)
        self.go(**answer.get("go", {}))
        return answer["problem"]

    def text(self, panel="frame"):
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", self.ask(panel)["html"])).split())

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

    def imported(self):
        """Wait for the imports, and return the text of the Sections page."""
        wait_for(lambda: not self.ask("library")["again"])
        return self.text("library")


def pictures(answer):
    return re.findall(r"data:image/png;base64,[\w+/=]+", answer["html"])
