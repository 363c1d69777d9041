"""The review page's routes. Images are asked for by row, so no path ever comes from a request."""

from collections.abc import Callable
from pathlib import Path

from flask import Flask, Response, abort, request, send_from_directory

from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.errors import InputError
from cleanlab_cs.reports import TEMPLATES
from cleanlab_cs.review import queues, views
from cleanlab_cs.review.session import DecisionRefused, ReviewSession

_PAGES = Path(__file__).with_name("pages")
_SIDES = {"small": 200, "large": 800, "original": 16_384}
_MOST_ITEMS = 60
# Stated, since Windows takes them from its registry, where .js may be text/plain.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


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

    @app.errorhandler(UnreadableImage)
    def unreadable(error: UnreadableImage) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 404

    @app.errorhandler(DecisionRefused)
    def refused(error: DecisionRefused) -> tuple[dict[str, str], int]:
        return {"error": error.args[0]}, error.args[1]

    @app.get("/")
    @app.get("/<path:name>")
    def page(name: str = "review.html") -> Response:
        if not (kind := _TYPES.get(Path(name).suffix)):
            abort(404)
        return send_from_directory(
            TEMPLATES if name == "common.css" else _PAGES, name, mimetype=kind
        )

    @app.get("/image/<any(small, large, original):size>/<int:row>")
    def image(size: str, row: int) -> Response:
        quality = 95 if size == "original" else 85
        return _jpeg(session.run.store.preview(shown(row), _SIDES[size], quality))

    @app.get("/heat/<any(given, suggested):side>/<int:row>")
    def heat_map(side: str, row: int) -> Response:
        column = "given_label" if side == "given" else "alternative_label"
        if (label := session.run.report[column].iat[shown(row)]) not in session.run.classes:
            abort(404)
        try:
            return _jpeg(heat(row, session.run.classes.index(label)))
        except InputError:
            abort(404)

    @app.get("/api/overview")
    def overview() -> views.Json:
        return views.overview(session.now, session.identity)

    @app.get("/api/version")
    def version() -> views.Json:
        return {"version": session.now.version}

    @app.get("/api/queue")
    def queue() -> views.Json:
        if (kind := request.args.get("kind", "label")) not in queues.KINDS:
            abort(400)
        like = shown(number("like") or 0) if kind == "like" else 0
        filters = queues.Filters(
            number("given"), number("suggested"), request.args.get("split"), like
        )
        return views.queue(session.now, kind, filters, *stretch())

    @app.get("/api/groups")
    def groups() -> views.Json:
        return views.groups(session.now)

    @app.get("/api/history")
    def history() -> views.Json:
        return views.history(session.now, request.args.get("search", ""), *stretch())

    @app.get("/api/related/<int:row>")
    def related(row: int) -> views.Json:
        return views.related(session.now, shown(row))

    @app.post("/api/decide")
    def decide() -> views.Json:
        decisions = request.get_json()
        if not (
            isinstance(decisions, list)
            and decisions
            and all(isinstance(d, dict) for d in decisions)
        ):
            abort(400)
        try:
            session.decide(decisions, tab(), number("seen"), not tab() or "sure" in request.args)
        except ValueError:
            abort(400)
        return {"progress": views.progress(session.now)}

    @app.post("/api/take-plain-groups")
    def take_plain_groups() -> views.Json:
        request.get_json()  # a form on another site cannot send JSON
        session.take_plain_groups(tab(), number("seen"))
        return {"progress": views.progress(session.now)}

    @app.post("/api/<any(undo, redo):way>")
    def step(way: str) -> views.Json:
        request.get_json()
        entries = (session.undo if way == "undo" else session.redo)(tab())
        items = [views.item(session.now, entry["row"]) for entry in entries[:_MOST_ITEMS]]
        return {"items": items, "count": len(entries), "progress": views.progress(session.now)}

    def shown(row: int) -> int:
        if not 0 <= row < len(session.audited.shown) or not session.audited.shown[row]:
            abort(404)
        return row

    return app


def tab() -> str:
    return request.args.get("tab", "")[:40]


def number(name: str) -> int | None:
    return request.args.get(name, type=int)


def stretch() -> tuple[int, int]:
    """Where a list starts, and how long it is."""
    return max(number("start") or 0, 0), min(number("most") or _MOST_ITEMS, _MOST_ITEMS)


def _jpeg(picture: bytes) -> Response:
    return Response(
        picture, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=600"}
    )
