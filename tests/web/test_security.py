import json
import re
import subprocess
from contextlib import closing

import pytest
import requests

from tests.support.sections import ROOT
from tests.support.server import Server, Tab, free_port, listening, pictures, program, wait_for

OPEN = "0.0.0.0"  # only a setting here: the test client opens no socket


def sign_in(client, secret, root="/", **options):
    token = re.search(
        'name="csrf_token" value="(.*?)"', client.get(f"{root}sign-in", **options).text
    )[1]
    return client.post(
        f"{root}sign-in",
        data={"secret": secret, "name": "Pathology", "csrf_token": token},
        **options,
    )


def csrf(client, **options):
    client.get("/", **options)
    return {"X-CSRFToken": client.get_cookie("imsdash_csrf").value}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"X-Forwarded-For": "192.0.2.1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ],
    ids=str,
)
def test_loopback_refuses_other_sites(tab, headers):
    assert tab.client.get("/export/labels.csv", headers=headers).status_code == 403
    assert tab.client.post("/uploads", json=[["a", 1]], headers=headers).status_code == 403


@pytest.mark.parametrize("prefix", ["", "/lab/ims"])
def test_every_route_is_closed_until_sign_in(make_site, prefix):
    server = make_site(host=OPEN, prefix=prefix).app.server
    client, answering = server.test_client(), set()
    for rule in server.url_map.iter_rules():
        path = re.sub("<.*?>", "1", rule.rule)
        for method in rule.methods:
            reply = client.open(path, method=method, json={})
            if reply.status_code != 401 and not reply.headers.get("Location", "").endswith(
                "/sign-in"
            ):
                answering.add(path.removeprefix(prefix))
    assert len(list(server.url_map.iter_rules())) > 15
    assert answering == {"/health", "/sign-in"}


def test_token_is_kept_and_never_logged(make_site, data_dir):
    site = make_site(host=OPEN)
    assert len(site.token) >= 32
    assert make_site(host=OPEN).token == site.token
    assert (data_dir / "access-token").stat().st_mode & 0o077 == 0
    client = site.app.server.test_client()
    assert sign_in(client, "a wrong secret").status_code == 401
    assert "HttpOnly" in sign_in(client, site.token).headers["Set-Cookie"]
    assert Tab(client).post("panes-poll").status_code == 400  # no CSRF token
    tab = Tab(client, headers=csrf(client))
    assert len(pictures(tab.go())) == 3
    policy = tab.get("export/labels.csv").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    log = (data_dir / "audit.log").read_text()
    assert (
        json.loads(log.splitlines()[-1]).items()
        >= {"user": "Pathology at 127.0.0.1", "action": "export"}.items()
    )
    assert site.token not in log
    assert "wrong secret" not in log
    client.post("/sign-out", headers=tab.headers)
    assert tab.get("export/labels.csv").status_code == 401


def test_attempts_are_limited(make_site):
    client = make_site(password="a long password").app.server.test_client()
    assert [sign_in(client, "wrong").status_code for _ in range(11)] == [401] * 10 + [429]
    assert sign_in(client, "a long password").status_code == 429
    assert (
        sign_in(client, "a long password", environ_base={"REMOTE_ADDR": "192.0.2.9"}).status_code
        == 303
    )


def test_a_new_password_signs_everyone_out(make_site):
    old, new = (
        make_site(password=password).app.server.test_client()
        for password in ("first password", "second password")
    )
    sign_in(old, "first password")
    new.set_cookie("imsdash", old.get_cookie("imsdash").value)
    assert (old.get("/stamp").status_code, new.get("/stamp").status_code) == (200, 401)


def test_a_user_name_is_believed_only_from_the_proxy(make_site):
    client = make_site(trusted_proxy="192.0.2.1", user_header="X-User").app.server.test_client()
    named = {"X-User": "pathology", "X-Forwarded-For": "192.0.2.1"}
    for peer, headers, status in (
        ("192.0.2.1", named, 200),
        ("192.0.2.2", named, 401),
        ("192.0.2.1", {}, 401),
    ):
        assert (
            client.get("/stamp", headers=headers, environ_base={"REMOTE_ADDR": peer}).status_code
            == status
        )


@pytest.mark.skipif(not program("nginx"), reason="nginx is not installed.")
def test_behind_nginx_with_tls_and_a_prefix(data_dir, tmp_path):
    """The location block is the one in docs/deployment.md."""
    block = re.search(r"(?s)```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text())[1]
    port, (key, certificate) = free_port(), (tmp_path / name for name in ("key.pem", "cert.pem"))
    request = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext "
        "subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    padded = tmp_path / "large.csv"
    padded.write_text(
        "x,y,500,600\n" + "".join(f"{at % 1000},{at // 1000},1.25,{at}\n" for at in range(600_000))
    )
    options = ("--prefix", "/imsdash", "--trusted-proxy", "127.0.0.1")
    with Server(data_dir, *options) as server, closing(requests.Session()) as client:
        temporary = "".join(
            f"{name}_temp_path {name};"
            for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid nginx.pid; events {{}} http "
            f"{{ access_log off; {temporary}"
            "server "
            f"{{ listen 127.0.0.1:{port} ssl;"
            f"ssl_certificate {certificate}; ssl_certificate_key {key};"
            f"{block.replace('8050', str(server.port))} }} }}"
        )
        with subprocess.Popen(
            [program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        ) as nginx:
            try:
                wait_for(lambda: listening(port))
                client.verify, client.trust_env, root = (
                    str(certificate),
                    False,
                    f"https://127.0.0.1:{port}/imsdash/",
                )
                assert client.get(f"{root}?k=5").url == f"{root}sign-in?k=5"
                page = sign_in(client, re.search(r"token: (\S+)", server.log)[1], root)
                assert all(
                    cookie.secure and cookie.path == "/imsdash/" for cookie in client.cookies
                )
                for path in re.findall(r'(?:src|href)="(/.*?)"', page.text):
                    assert client.get(f"https://127.0.0.1:{port}{path}").status_code == 200
                tab = Tab(client, root, {"X-CSRFToken": client.cookies["imsdash_csrf"]})
                assert len(pictures(tab.go())) == 3
                assert tab.import_files(padded) == ""
                assert [row["pixels"] for row in tab.rows("shelves")] == [14_000, 600_000]
            finally:
                nginx.terminate()
