#!/usr/bin/env bash
# Build the Dockerfile and run it, as root on Debian, without Docker or a registry.
# Needs buildah and debootstrap. docs/deployment.md says what this cannot check.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
export BUILDAH_ISOLATION=chroot
buildah() { command buildah --storage-driver vfs --root "$work/store" --runroot "$work/run" "$@"; }

mirror=$(apt-get indextargets --format '$(REPO_URI)' | grep -v security | sed -n 1p)
debootstrap --variant=minbase --include=python3,python3-venv bookworm "$work/root" "$mirror" >/dev/null
base=$(buildah from scratch)
buildah add --quiet "$base" "$work/root" / >/dev/null
buildah config --env PATH=/usr/sbin:/usr/bin:/sbin:/bin "$base"
buildah commit --quiet --rm "$base" localhost/base >/dev/null

# Debian's Python is old enough to need one wheel that a newer one here would skip.
python3 -m pip download --quiet --dest "$work/wheels" -r requirements.txt hatchling \
    "$(grep -o '^async-timeout==[^ ]*' requirements.txt)"
buildah bud --quiet --format docker --pull-never --volume "$work/wheels:/wheels:ro" --tag imsdash \
    --build-arg BASE=localhost/base --build-arg PIP_OPTIONS="--no-index --find-links /wheels" .

# The image's own command and health check, then a visit as a signed-in user.
cat >"$work/visit.py" <<'PYTHON'
import json, os, pathlib, re, subprocess, sys, time

import requests

config = json.loads(sys.argv[1])["Docker"]["config"]
assert os.getuid() == 1000
for start in ("first", "second"):
    began, server = time.time(), subprocess.Popen(config["Cmd"])
    try:
        while subprocess.call(config["Healthcheck"]["Test"][1:], stderr=subprocess.DEVNULL):
            assert server.poll() is None
            time.sleep(1)
        print(f"Healthy {time.time() - began:.0f} s after the {start} start.")
        client, url = requests.Session(), "http://127.0.0.1:8050/"
        assert client.get(f"{url}export/labels.csv").status_code == 401
        csrf = re.search('name="csrf_token" value="(.*?)"', client.get(url).text)[1]
        secret = pathlib.Path("access-token").read_text()
        client.post(f"{url}sign-in", {"secret": secret, "csrf_token": csrf})
        for path in ("assets/address.js", "export/labels.csv", "export/report.html", "export/peaks.h5ad"):
            reply = client.get(url + path)
            reply.raise_for_status()
            print(f"  {path}: {len(reply.content):,} bytes in {reply.elapsed.total_seconds():.2f} s")
    finally:
        server.terminate()
    assert server.wait() == 0
PYTHON
container=$(buildah from --pull-never imsdash)
root=$(buildah mount "$container")
install -d -o 1000 -g 1000 "$work/data" "$work/data/tmp"
chmod 755 "$root/tmp" "$root/var/tmp" # so that the user can write nowhere but /data
touch "$work/started"
# A network namespace of its own: loopback and nothing else.
unshare --net bash -c 'ip link set lo up && exec "$@"' - \
    buildah --storage-driver vfs --root "$work/store" --runroot "$work/run" run \
    --volume "$work/data:/data" --volume "$work/visit.py:/visit.py:ro" "$container" \
    python /visit.py "$(buildah inspect --type image imsdash)"
written=$(find "$root" -xdev -type f -uid 1000 -newer "$work/started")
[ -z "$written" ] || { echo "Written outside /data: $written"; exit 1; }
echo "The image works."
