"""Creating the project on a Label Studio server."""

import contextlib
import os
from pathlib import Path
from typing import Any

import httpx

from cleanlab_cs.errors import InputError

TOKEN_VARIABLE = "LABEL_STUDIO_API_KEY"
_TASKS_A_REQUEST = 2000


def push(
    url: str, title: str, configuration: str, storage: Path, tasks: list[dict[str, Any]]
) -> str:
    """Return the new project's address. A project that cannot be completed is removed again."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(
            f"--url needs your Label Studio token in {TOKEN_VARIABLE}. Copy it from Account & "
            "Settings there."
        )
    url = url.rstrip("/")
    if not url.startswith(("http://", "https://")):
        raise InputError(f"--url {url} is not a web address. Give one like http://localhost:8080.")
    try:
        with httpx.Client(base_url=url, timeout=120) as client:
            return f"{url}/projects/{_create(client, token, title, configuration, storage, tasks)}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(
            f"--url {url} cannot be reached ({error}). Start Label Studio, or check the address."
        ) from error


def _create(
    client: httpx.Client,
    token: str,
    title: str,
    configuration: str,
    storage: Path,
    tasks: list[dict[str, Any]],
) -> int:
    def authorisation() -> dict[str, str]:
        if token.count(".") != 2:
            return {"Authorization": f"Token {token}"}
        # A personal token only buys access tokens, which last five minutes.
        access = _answer(client.post("/api/token/refresh/", json={"refresh": token}), "access")
        return {"Authorization": f"Bearer {access}"}

    def post(path: str, body: object) -> httpx.Response:
        return client.post(path, json=body, headers=authorisation())

    project = _answer(
        post("/api/projects/", {"title": title[:50], "label_config": configuration}), "id"
    )
    try:
        added = post("/api/storages/localfiles/", {"project": project, "path": str(storage)})
        served = client.get(tasks[0]["data"]["image"], headers=authorisation())
        if added.is_error or served.is_error:
            raise InputError(
                f"Label Studio cannot serve the images in {storage}. Start it on this machine with "
                "LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true and "
                f"LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT={storage.parent}, then repeat."
            )
        for start in range(0, len(tasks), _TASKS_A_REQUEST):
            _answer(
                post(f"/api/projects/{project}/import", tasks[start : start + _TASKS_A_REQUEST])
            )
    except BaseException:
        with contextlib.suppress(httpx.HTTPError, InputError):
            client.delete(f"/api/projects/{project}/", headers=authorisation())
        raise
    return int(project)


def _answer(response: httpx.Response, field: str = "") -> Any:
    if response.status_code in (401, 403):
        raise InputError(
            f"Label Studio refused the token in {TOKEN_VARIABLE}. Copy a personal access token "
            "from Account & Settings there."
        )
    try:
        response.raise_for_status()
        return response.json()[field] if field else None
    except (httpx.HTTPStatusError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{response.url} answered {response.status_code} "
            f"({' '.join(response.text[:200].split())}). "
            "Check that --url is Label Studio's own address."
        ) from error
