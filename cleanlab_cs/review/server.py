"""The review page's routes. Images are asked for by row, so no path ever comes from a request."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request, send_from_directory

from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.errors import InputError
from cleanlab_cs.reports import TEMPLATES
from cleanlab_cs.review.session import KINDS, ReviewSession

_PAGES = Path(__file__).with_name("pages")
_SIDES = {"small": 200, "large": 800}
_MOST_ITEMS = 60


def create_app(session: ReviewSession, heat: Callable[[int, int], bytes]) -> Flask:
    """`heat` draws a row's heat map for one of the model's classes, as a JPEG."""
    app = Flask(__name__, static_folder=None)
    # Any other Host means a name that an outside page has pointed at this machine.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=1 << 20)

    @app.before_request
    def refuse_other_pages() -> None:
        if request.origin not in (None, request.host_url.rstrip("/")):
            abort(403)
        # A page left open from another run, on the same port, would decide on the wrong rows.
        if request.args.get("run", session.identity) != session.identity:
            abort(409)

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = "default-src 'self'; frame-ancestors 'none'"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.errorhandler(OSError)
    def unsaved(error: OSError) -> tuple[dict[str, str], int]:
        return {"error": str(error.strerror)}, 507

    @app.get("/")
    @app.get("/<any('review.js', 'review.css'):name>")
    def page(name: str = "review.html") -> Response:
        return send_from_directory(_PAGES, name)

    @app.get("/common.css")
    def shared_styles() -> Response:
        return send_from_directory(TEMPLATES, "common.css")

    @app.get("/image/<any(small, large):size>/<int:row>")
    def image(size: str, row: int) -> Response:
        try:
            picture = session.run.store.preview(shown(row), _SIDES[size])
        except UnreadableImage:
            abort(404)
        return _jpeg(picture)

    @app.get("/heat/<any(given, suggested):side>/<int:row>")
    def heat_map(side: str, row: int) -> Response:
        column = "given_label" if side == "given" else "alternative_label"
        if (label := session.report[column].iat[shown(row)]) not in session.run.classes:
            abort(404)
        try:
            return _jpeg(heat(row, session.run.classes.index(label)))
        except (UnreadableImage, InputError):
            abort(404)

    @app.get("/api/overview")
    def overview() -> dict[str, Any]:
        return session.overview()

    @app.get("/api/queue")
    def queue() -> dict[str, Any]:
        if (kind := request.args.get("kind", "label")) not in KINDS:
            abort(400)
        given, suggested = (request.args.get(name, type=int) for name in ("given", "suggested"))
        return session.queue(kind, given, suggested, request.args.get("split"), _MOST_ITEMS)

    @app.get("/api/related/<int:row>")
    def related(row: int) -> dict[str, Any]:
        return session.related(shown(row))

    @app.post("/api/decide")
    def decide() -> dict[str, Any]:
        decisions = request.get_json()
        if not (
            isinstance(decisions, list)
            and decisions
            and all(isinstance(d, dict) for d in decisions)
        ):
            abort(400)
        try:
            session.decide(decisions)
        except ValueError:
            abort(400)
        return {"progress": session.progress()}

    @app.post("/api/undo")
    def undo() -> dict[str, Any]:
        request.get_json()  # a form on another site cannot send JSON
        return {"items": session.undo(), "progress": session.progress()}

    def shown(row: int) -> int:
        if row >= len(session.shown) or not session.shown[row]:
            abort(404)
        return row

    return app


def _jpeg(picture: bytes) -> Response:
    return Response(
        picture, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=600"}
    )
