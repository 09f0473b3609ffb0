"""Handles the page's requests. Each request is a JSON object, and identifies a project by its menu key.

No value from the page is used as a path. A request can refer only to the menu's programs, their files and autosaves.
"""

import base64
import json
import threading
from collections.abc import Callable, Sequence
from tempfile import TemporaryDirectory
from typing import Any

from spacebound.machine.errors import SpaceboundError
from spacebound.playground import jobs
from spacebound.playground.autosave import Autosave, TextVersion
from spacebound.playground.download import build_archive
from spacebound.playground.files import hash_text
from spacebound.playground.inputs import resolve_input_source
from spacebound.playground.menu import GENERATOR_EXAMPLES, MenuEntry, build_menu
from spacebound.playground.projects import FormFields, Project
from spacebound.playground.worker import PlayWorker
from spacebound.tracing.limits import PLAY_CHECK_TIMEOUT
from spacebound.tracing.views import highlight_source

type Request = dict[str, Any]
# Converts command-line options to keyword arguments of `trace`.
type OptionParser = Callable[[Sequence[str]], dict[str, Any]]

# The key of the program that `play` was started with.
INITIAL_PROJECT_KEY = ""


class Workspace:
    """The open projects and workers. Each of the `handlers` returns data or JSON bytes, or raises `SpaceboundError`."""

    def __init__(self, initial_project: Project, parse_options: OptionParser, timeout: float) -> None:
        self.identity = initial_project.identity
        self._parse_options = parse_options
        self._menu = {
            INITIAL_PROJECT_KEY: MenuEntry("Opened", initial_project.title, lambda: initial_project),
            **build_menu(),
        }
        self._projects = {INITIAL_PROJECT_KEY: initial_project}
        # Separate workers let a check and a run execute concurrently.
        self._run_worker, self._check_worker = PlayWorker(timeout), PlayWorker(PLAY_CHECK_TIMEOUT)
        self._scratch_directory = TemporaryDirectory(prefix="spacebound-play-", ignore_cleanup_errors=True)
        self._file_lock = threading.Lock()
        self.handlers: dict[str, Callable[[Request], Any]] = {
            "open": self._handle_open,
            "keep": self._handle_autosave,
            "save": self._handle_save,
            "colour": self._handle_highlight,
            "check": self._handle_check,
            "run": self._handle_run,
            "trace": self._handle_trace,
            "stop": self._handle_stop,
            "download": self._handle_download,
        }

    def build_editor_config(self) -> dict[str, Any]:
        """Return the initial data that is embedded in the page."""
        return {
            "title": self._projects[INITIAL_PROJECT_KEY].title,
            "menu": [{"key": key, "group": entry.group, "label": entry.label} for key, entry in self._menu.items()],
            "generators": GENERATOR_EXAMPLES,
            "timeout": f"{self._run_worker.timeout:g}",
        }

    def handle_request(self, action: str, request: Any) -> bytes:
        try:
            response = self.handlers[action](request if isinstance(request, dict) else {})
        except SpaceboundError as error:
            response = {"error": str(error)}
        return response if isinstance(response, bytes) else json.dumps(response).encode()

    def close(self) -> None:
        self._run_worker.close()
        self._check_worker.close()
        self._scratch_directory.cleanup()

    def _get_project(self, request: Request) -> Project:
        key = _get_string(request, "program")
        if key not in self._menu:
            raise SpaceboundError(f"the menu has no program {key[:100]!r}")
        if key not in self._projects:
            self._projects[key] = self._menu[key].open_project()
        return self._projects[key]

    def _handle_open(self, request: Request) -> dict[str, Any]:
        project = self._get_project(request)
        with self._file_lock:
            return project.build_page_data()

    def _handle_autosave(self, request: Request) -> dict[str, Any]:
        """Store one edit. `request` has an autosave ID and no project key, as it may predate a server restart."""
        text = None if request.get("text", "") is None else _get_string(request, "text")
        version = TextVersion(text, _get_string(request, "base"), *_parse_version_id(request))
        parent = _parse_version_id(request["parent"]) if request.get("parent") else None
        versions = Autosave(_get_string(request, "draft")).write_version(_get_string(request, "name"), version, parent)
        return {"hasConflict": any(other.writer != version.writer for other in versions)}

    def _handle_save(self, request: Request) -> dict[str, Any]:
        file, text = self._get_project(request).files.get(_get_string(request, "name")), _get_string(request, "text")
        if file is None:
            raise _make_bad_request_error()
        with self._file_lock:
            file.save_text(text, _get_string(request, "base"))
        return {"version": hash_text(text)}

    def _handle_highlight(self, request: Request) -> dict[str, Any]:
        return {"lines": highlight_source(_get_string(request, "text"))}

    def _handle_check(self, request: Request) -> bytes:
        job = jobs.PlayJob(files=self._collect_files(request), scratch_directory=self._scratch_directory.name)
        return self._check_worker.run_job(jobs.handle_check, job)

    def _handle_run(self, request: Request) -> bytes:
        return self._run_worker.run_job(
            jobs.handle_run, self._build_job(request), self._get_project(request).server_input
        )

    def _handle_trace(self, request: Request) -> bytes:
        """Trace from the request's `fromStep`, or from the start if it has none."""
        step_keywords = {"from_step": _get_string(request, "fromStep")} if "fromStep" in request else {}
        return self._run_worker.run_job(
            jobs.handle_trace, self._build_job(request, **step_keywords), self._get_project(request).server_input
        )

    def _handle_stop(self, request: Request) -> dict[str, Any]:
        self._run_worker.cancel_job()
        return {}

    def _handle_download(self, request: Request) -> dict[str, Any]:
        form_fields = _parse_form_fields(request)
        source = resolve_input_source(form_fields.input, self._get_project(request).server_input)
        archive = build_archive(self._collect_files(request), source, form_fields.build_arguments())
        return {"zip": base64.b64encode(archive).decode()}

    def _collect_files(self, request: Request) -> dict[str, str]:
        project, texts = self._get_project(request), _get_object(request, "files")
        return project.select_required_files({name: _get_string(texts, name) for name in project.files})

    def _build_job(self, request: Request, **keywords: str) -> jobs.PlayJob:
        form_fields = _parse_form_fields(request)
        parsed_options = self._parse_options(form_fields.build_arguments())
        trace_keywords = parsed_options | {"timeout": self._run_worker.timeout} | keywords
        return jobs.PlayJob(
            files=self._collect_files(request),
            scratch_directory=self._scratch_directory.name,
            input_text=form_fields.input,
            trace_keywords=trace_keywords,
        )


def _make_bad_request_error() -> SpaceboundError:
    return SpaceboundError("this is not a request that the editor makes")


def _get_string(json_value: Any, key: str) -> str:
    if isinstance(json_value, dict) and isinstance(text := json_value.get(key), str):
        return text
    raise _make_bad_request_error()


def _parse_version_id(json_value: Any) -> tuple[str, int]:
    writer = _get_string(json_value, "writer")
    if isinstance(time := json_value.get("time"), int):
        return writer, time
    raise _make_bad_request_error()


def _get_object(request: Request, key: str) -> dict[str, Any]:
    if isinstance(json_object := request.get(key), dict):
        return json_object
    raise _make_bad_request_error()


def _parse_form_fields(request: Request) -> FormFields:
    return FormFields(*(_get_string(request.get("boxes"), name) for name in ("input", "params", "options")))
