"""`review`: the local page for deciding."""

import logging
from collections.abc import Callable
from pathlib import Path

import waitress
from filelock import FileLock, Timeout

from cleanlab_cs.api.explain import heat_pictures
from cleanlab_cs.arguments import checked
from cleanlab_cs.errors import InputError
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.review.server import create_app
from cleanlab_cs.review.session import ReviewSession
from cleanlab_cs.run import Run, open_run
from cleanlab_cs.settings import require_range

_LOOPBACK = "127.0.0.1"


@checked
def serve_review(
    *,
    run: Run | str | Path | None = None,
    root: str | Path | None = None,
    port: int = 0,
    on_ready: Callable[[str], None] = print,
    observer: Observer = LOG,
) -> None:
    """Serve until Ctrl-C. `on_ready` gets the page's address."""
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
        app = create_app(ReviewSession(run), heat_pictures(run))
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a grid always queues
        try:
            server = waitress.create_server(app, host=_LOOPBACK, port=port, threads=6)
        except OSError as error:
            raise InputError(
                f"--port {port} cannot be used: {error.strerror}. Choose another, or leave it out."
            ) from error
        on_ready(f"http://{_LOOPBACK}:{server.effective_port}/")
        server.run()
