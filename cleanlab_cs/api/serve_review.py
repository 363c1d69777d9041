"""`serve_review` serves the local page on which a person answers the audit's questions."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import waitress
from filelock import FileLock, Timeout

from cleanlab_cs.api.apply import apply
from cleanlab_cs.api.explain import heat_pictures
from cleanlab_cs.arguments import checked
from cleanlab_cs.errors import InputError, count, require_range
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.review.server import create_app
from cleanlab_cs.review.session import ReviewSession
from cleanlab_cs.run import Run, open_run

_LOOPBACK = "127.0.0.1"


@checked
def serve_review(
    *,
    run: Run | str | Path | None = None,
    root: str | Path | None = None,
    port: int = 0,
    needs_review: bool = False,
    on_ready: Callable[[str], None] = print,
    observer: Observer = LOG,
) -> None:
    """Serve the review page on this machine until Ctrl-C. Answers are saved in the run.

    run, root     The run (by default the newest), and where its images are if they have moved.
    port          The port to listen on. With 0, a free one is chosen.
    needs_review  Ask only about the images that `clean` left for a person.
    on_ready      Called with the page's address, once the server is listening.
    """
    require_range("--port", port, 0, 65535)
    run = open_run(run, root=root, observer=observer)
    run.require_images()
    try:
        lock = FileLock(run.folder / ".review.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"{run.folder} is already open in another nlclean review. Use that page, or stop it."
        ) from None
    with lock:
        session = ReviewSession(run, needs_review)
        app = create_app(session, heat_pictures(run), apply)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Grids always fill the queue.
        server = _listen(app, port, session.identity)
        on_ready(f"http://{_LOOPBACK}:{server.effective_port}/")
        server.run()
    if session.marks:
        observer.notice(
            f"You have not confirmed {count(len(session.marks), 'mark')}, which apply will ignore. "
            "The Overview of the next review lists what waits."
        )


def _listen(app: Any, port: int, identity: str) -> Any:
    """By default a run takes the same port each time, so that a page left open reconnects."""
    if not port:
        with suppress(OSError):
            own = 20_000 + int(identity, 16) % 10_000
            return waitress.create_server(app, host=_LOOPBACK, port=own, threads=6)
    try:
        return waitress.create_server(app, host=_LOOPBACK, port=port, threads=6)
    except OSError as error:
        raise InputError(
            f"--port {port} cannot be used: {error.strerror}. Choose another, or leave it out."
        ) from error
