"""The server of `spacebound play`: access control, file access, and the timeout and cancellation of runs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from support.drivers.browser import post_action, send_request, start_playground
from support.drivers.commands import INFINITE_LOOP_PROGRAM, run_command, wait_until, write_file

from spacebound.cli.play import parse_options
from spacebound.playground.files import hash_text
from spacebound.playground.projects import open_project
from spacebound.playground.server import PlayServer
from spacebound.playground.workspace import Workspace

MAIN_SOURCE, HELPER_SOURCE = (
    "use helper\ndef main():\n    emit twice(n)\n",
    "def twice(x: 0..n) -> 0..2 * n:\n    return 2 * x\n",
)


@pytest.fixture(scope="module")
def project_directory(tmp_path_factory):
    project_directory = tmp_path_factory.mktemp("play")
    for name, text in {
        "main.sb": MAIN_SOURCE,
        "helper.sb": HELPER_SOURCE,
        "private.sb": "hidden",
        "edges.txt": "7 8\n",
    }.items():
        write_file(project_directory, text, name)
    return project_directory


@pytest.fixture(scope="module")
def url(project_directory):
    with start_playground("main.sb", "cycle:n=4", "--timeout", "3", cwd=project_directory) as url:
        yield url


def build_request(main=MAIN_SOURCE, helper=HELPER_SOURCE, input="cycle:n=4", params="", options=""):
    form_fields = {"input": input, "params": params, "options": options}
    return {"files": {"main.sb": main, "helper.sb": helper}, "boxes": form_fields}


def post_run(url, **overrides):
    return post_action(url, "run", **build_request(**overrides))


def get_output(response):
    return response["output"].split()


def get_error_location(response):
    return response["marks"][0]["file"], response["marks"][0]["line"]


@pytest.fixture(autouse=True)
def autosave_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SPACEBOUND_DRAFTS", str(tmp_path))


@contextmanager
def open_server():
    with closing(Workspace(open_project(None), parse_options, 60)) as workspace, PlayServer(workspace, 0) as server:
        yield server


def test_server_listens_on_loopback_only_and_rejects_a_port_in_use():
    with open_server() as server:
        host, port = server.socket.getsockname()
        assert host == "127.0.0.1"
        result = run_command("play", "--no-browser", "--port", port)
        assert result.status == 2 and "choose another with --port" in result.err


def test_edited_programs_modules_and_graphs_are_run(url):
    assert get_output(post_run(url)) == ["8"]
    assert get_output(post_run(url, input="cycle:n=6")) == ["12"]
    assert get_output(post_run(url, input="ann bob\nbob cy\n")) == ["6"]
    assert get_output(post_run(url, helper=HELPER_SOURCE.replace("2 * x", "x"))) == ["4"]
    two_parameter_source = "param a: 0..n\nparam b: 0..n\ndef main():\n    emit a\n    emit b\n"
    assert get_output(post_run(url, main=two_parameter_source, params="a = min(1, n), b=n - 1")) == ["1", "3"]


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_other_origins_and_hosts_are_rejected(url, method):
    path, port = "/" if method == "GET" else "/stop", urlsplit(url).port
    assert send_request(url, method, path, Origin=f"http://127.0.0.1:{port}")[0] == 200
    assert send_request(url, method, path, Host=f"localhost:{port}", Origin=f"http://localhost:{port}")[0] == 200
    for headers in [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": f"other.example:{port}"},
        {"Host": f"other.example:{port}", "Origin": f"http://other.example:{port}"},
    ]:
        assert send_request(url, method, path, **headers)[0] == 403


@pytest.mark.parametrize(("method", "path"), [("GET", "/"), ("POST", "/run"), ("POST", "/save")])
def test_request_without_the_secret_is_rejected_without_leaking_it(url, method, path):
    root, secret = url.rstrip("/").rsplit("/", 1)
    for address, headers in [(root, {}), (f"{root}/{secret[:-1]}", {}), (root, {"Host": "other.example"})]:
        status, body = send_request(address, method, path, **headers)
        assert status == 403 and secret not in body


def test_launch_url_is_single_use():
    with open_server() as server, ThreadPoolExecutor() as pool:
        pool.submit(server.serve_forever, 0.01)
        try:
            connection = HTTPConnection(urlsplit(server.url).netloc, timeout=120)
            connection.request("GET", urlsplit(server.launch_url).path)
            assert connection.getresponse().getheader("Location") == server.url
            assert send_request(server.launch_url, "GET", "/")[0] == 403
        finally:
            server.shutdown()


def test_a_restart_reuses_the_port_and_an_earlier_secret_can_only_store_edits():
    with open_server() as previous_server:
        autosave_id = open_project(None).build_page_data()["files"][0]["draft"]
    with open_server() as server, ThreadPoolExecutor() as pool:
        pool.submit(server.serve_forever, 0.01)
        try:
            assert server.server_address == previous_server.server_address and server.secret != previous_server.secret
            edit = {"name": "popular.sb", "text": "typed", "base": "", "writer": "tab", "time": 1}
            assert post_action(previous_server.url, "keep", draft=autosave_id, **edit) == {"hasConflict": False}
            assert post_action(server.url, "open")["files"][0]["versions"][0]["text"] == "typed"
            assert "not a draft ID" in post_action(server.url, "keep", draft="../starts", **edit)["error"]
            assert {send_request(previous_server.url, path=path)[0] for path in ("/open", "/run", "/save")} == {403}
            assert (
                send_request(previous_server.url, "GET", "/")[0]
                == send_request(server.url.replace(server.secret, "x"), path="/keep")[0]
                == 403
            )
        finally:
            server.shutdown()


def test_page_cannot_access_a_file_by_path(url, project_directory):
    assert send_request(url, "GET", "/private.sb")[0] == 404
    assert "hidden" not in str(post_action(url, "open"))
    assert "there is no module `private`" in post_run(url, main="use private\n" + MAIN_SOURCE)["error"]
    for path in ("edges.txt", str(project_directory / "edges.txt")):
        # `path` is parsed as graph text, not opened: it is either invalid or a graph with one vertex.
        response = post_run(url, input=path)
        assert "error" in response or get_output(response) == ["2"]
    assert "error" in post_action(url, "open", program=str(project_directory / "private.sb"))
    assert "error" in post_action(url, "save", name="private.sb", text="", base=hash_text("hidden"))
    assert (project_directory / "private.sb").read_text(encoding="utf-8") == "hidden"


def test_malformed_requests_are_rejected(url):
    assert send_request(url, body="{}", **{"Content-Type": "text/plain"})[0] == 415
    assert send_request(url, **{"Content-Length": str(2**30)})[0] == 413
    assert send_request(url, body="{")[0] == 400
    assert (
        "error" in post_run(url, main=1)
        and "error" in post_run(url, options="--seed x")
        and "error" in post_run(url, params="k")
    )


def test_errors_include_their_file_and_line(url):
    response = post_run(url, helper=HELPER_SOURCE.replace("2 * x", "y"))
    assert get_error_location(response) == ("helper.sb", 2)
    response = post_run(url, input="p edge 3 2\ne 1 2\ne 1 9\n")
    assert get_error_location(response) == ("input.txt", 3)


def test_run_is_stopped_at_the_timeout(url):
    assert post_run(url, main=INFINITE_LOOP_PROGRAM)["marks"][0]["message"].startswith("time")


def test_a_run_can_be_stopped_and_the_next_one_works(project_directory):
    with (
        start_playground("main.sb", "cycle:n=4", "--timeout", "600", cwd=project_directory) as url,
        ThreadPoolExecutor() as pool,
    ):
        run_future = pool.submit(post_run, url, main=INFINITE_LOOP_PROGRAM)
        wait_until(lambda: send_request(url, path="/stop") and run_future.done())
        assert run_future.result() == {"error": "Stopped."}
        assert get_output(post_run(url)) == ["8"]


def test_misspelt_generator_is_rejected_and_each_suggested_option_is_accepted(url):
    assert "no generator `gpn`" in post_run(url, input="gpn:n=100,seed=1")["error"]
    assert "-p k=" in post_run(url, main="param k: 0..9\ndef main():\n    emit k\n")["error"]
    assert get_output(post_run(url, main="param k: 0..9\ndef main():\n    emit k\n", params="-p k=3")) == ["3"]
    options = "--columns 2,3 --header --format csv --directed --engine reference --seed 1 --max-steps 99"
    assert get_output(post_run(url, input="x,from,to\n9,a,b\n9,b,c\n", options=options)) == ["6"]
    assert "unrecognized" in post_run(url, options="--timeout 99")["error"]


def test_words_arrays_streams_and_guesses_are_run_and_traced(url):
    for main, input_text, expected in [
        ('input w: word of "ab"\ndef main():\n    for x in reversed(w):\n        emit x\n', "aab\n", ["baa"]),
        ("input a: array of 0..9\ndef main():\n    emit sum(x for x in a)\n", "3\n4\n", ["7"]),
        ("input w: stream of edges\ndef main():\n    for u, v in w:\n        emit v\n", "a b\nc a\n", ["b", "a"]),
        ("def main():\n    let v = guess(vertices)\n    emit v\n    if v == 3: accept\n", "cycle:n=4", ["3"]),
    ]:
        assert get_output(post_run(url, main=main, input=input_text)) == expected
        assert post_action(url, "trace", **build_request(main=main, input=input_text))["trace"]["whole"]
    assert get_output(post_run(url, main=main, options="--guesses 2")) == ["2"]
