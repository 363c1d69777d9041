"""The review page's routes. Images are asked for by row, so no path ever comes from a request."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request, send_from_directory

from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.store import as_jpeg
from cleanlab_cs.errors import InputError
from cleanlab_cs.reports import TEMPLATES
from cleanlab_cs.reports.box_pictures import BoxPictures
from cleanlab_cs.review import finish, queues, views
from cleanlab_cs.review.decisions import Decision
from cleanlab_cs.review.old_images import old_images
from cleanlab_cs.review.overview import overview
from cleanlab_cs.review.place import Place
from cleanlab_cs.review.refusals import CHANGED, DecisionRefused, Sender
from cleanlab_cs.review.screens import SCREENS
from cleanlab_cs.review.session import Done, ReviewSession
from cleanlab_cs.review.sheets import Sheet
from cleanlab_cs.review.views import Json

_PAGES = Path(__file__).with_name("pages")
_SIDES = {"small": 200, "large": 800, "scene": 2000, "original": 16_384}
_MOST_ITEMS = 60
# Stated, since Windows takes them from its registry, where .js may be text/plain.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def create_app(
    session: ReviewSession,
    heat: Callable[[int, int], bytes],
    apply: Callable[..., Any] | None = None,
) -> Flask:
    """`heat` draws a row's heat map for one of the model's classes, as a JPEG.

    With the API's `apply`, the page can also write the dataset.
    """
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
        if request.path.startswith("/api/"):
            session.follow_report()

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

    @app.errorhandler(InputError)
    def not_possible(error: InputError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 422

    _serve_files(app, session, heat)
    _serve_questions(app, session)
    _take_answers(app, session)
    if apply:
        _write_datasets(app, session, finish.Writer(session.run, apply))
    return app


def _serve_files(app: Flask, session: ReviewSession, heat: Callable[[int, int], bytes]) -> None:
    @app.get("/")
    @app.get("/<path:name>")
    def page(name: str = "review.html") -> Response:
        if not (kind := _TYPES.get(Path(name).suffix)):
            abort(404)
        return send_from_directory(
            TEMPLATES if name == "common.css" else _PAGES, name, mimetype=kind
        )

    drawn = None if (boxes := session.run.boxes) is None else BoxPictures(session.run.store, boxes)

    @app.get("/image/<any(small, large, original, scene):size>/<int:row>")
    def image(size: str, row: int) -> Response:
        quality = 95 if size == "original" else 85
        if drawn and size != "scene":  # The screen of boxes draws them itself.
            return _jpeg(as_jpeg(drawn(shown(session, row), _SIDES[size]), _SIDES[size], quality))
        old = old_images(session.run)
        store, at = (old and old.image(row)) or (session.run.store, shown(session, row))
        return _jpeg(store.preview(at, _SIDES[size], quality))

    @app.get("/heat/<any(given, suggested):side>/<int:row>")
    def heat_map(side: str, row: int) -> Response:
        column = "given_label" if side == "given" else "alternative_label"
        if (
            label := session.run.report[column].iat[shown(session, row)]
        ) not in session.run.classes:
            abort(404)
        try:
            return _jpeg(heat(row, session.run.classes.index(label)))
        except InputError as error:
            raise UnreadableImage(str(error)) from error


def _serve_questions(app: Flask, session: ReviewSession) -> None:
    @app.get("/api/overview")
    def whole() -> Json:
        ask = request.args.get("ask")
        return overview(session, ask == "unsure" if ask else session.now.needs_review)

    @app.get("/api/version")
    def version() -> Json:
        last = {"tab": session.last.tab, "text": session.last.text}
        return {"version": session.now.version, "edition": session.edition, "last": last}

    @app.get("/api/sheet")
    def sheet() -> Json:
        if not (where := place()):
            abort(400)
        if where.screen == "like":
            shown(session, where.like or 0)
        again = rows(session, "rows") if "rows" in request.args else None
        return Sheet(session, where, again, rows(session, "first")).as_json()

    @app.get("/api/related/<int:row>")
    def related(row: int) -> Json:
        return views.related(session.now, shown(session, row))

    # The page no longer asks for the next three, but programs may.
    @app.get("/api/queue")
    def queue() -> Json:
        if (kind := request.args.get("kind", "label")) not in queues.KINDS:
            abort(400)
        like = shown(session, number("like") or 0) if kind == "like" else 0
        filters = queues.Filters(
            number("given"), number("suggested"), request.args.get("split"), like
        )
        return views.queue(session.now, kind, filters, *stretch())

    @app.get("/api/groups")
    def groups() -> Json:
        return views.groups(session.now)

    @app.get("/api/history")
    def history() -> Json:
        return views.answers(session.now, request.args.get("search", ""), *stretch())


def _take_answers(app: Flask, session: ReviewSession) -> None:
    """Every route reads a JSON body, which a form on another site cannot send."""

    @app.post("/api/<any(decide, mark):way>")
    def record(way: str) -> Json:
        try:
            return told((session.decide if way == "decide" else session.mark)(listed(), sender()))
        except ValueError:
            abort(400)

    @app.post("/api/take-plain-groups")
    def take_plain_groups() -> Json:
        request.get_json()
        return told(session.take_plain_groups(sender(), request.args.get("shown")))

    @app.post("/api/<any(undo, redo):way>")
    def step(way: str) -> Json:
        request.get_json()
        done = (session.undo if way == "undo" else session.redo)(sender())
        entries = done.step.entries if done.step else []
        return told(done) | {
            "items": [views.item(session.now, entry["row"]) for entry in entries[:_MOST_ITEMS]],
            "count": len(entries),
            "rows": done.step.rows[:_MOST_ITEMS] if done.step else [],
            "place": done.step.place if done.step else {},
        }

    def told(done: Done) -> Json:
        # The page shows its next image at once, and asks for the counts afterwards.
        counts = {} if place() else {"progress": views.progress(session.now)}
        return {"text": done.text, **counts}


def _write_datasets(app: Flask, session: ReviewSession, writer: finish.Writer) -> None:
    def arguments() -> dict[str, Any]:
        try:
            return finish.arguments_of(session.run, request.get_json())
        except ValueError:
            abort(400)

    @app.get("/api/finish")
    def form() -> Json:
        return finish.first_form(session.run) | {"job": writer.job}

    @app.post("/api/finish/command")
    def command() -> Json:
        return {"command": finish.command(session.run, arguments())}

    @app.post("/api/finish")
    def write() -> Json:
        chosen, edition = arguments(), session.edition
        if request.args.get("shown", edition) != edition:
            raise DecisionRefused("the answers have changed since this page showed them", CHANGED)
        writer.start(chosen, edition)
        return {"job": writer.job}


def shown(session: ReviewSession, row: int) -> int:
    if not 0 <= row < len(session.audited.shown) or not session.audited.shown[row]:
        abort(404)
    return row


def rows(session: ReviewSession, name: str) -> list[int]:
    words = request.args.get(name, "").split(",")[:_MOST_ITEMS]
    return [shown(session, int(word)) for word in words if word.isdecimal()]


def listed() -> list[Decision]:
    found = request.get_json()
    if not (isinstance(found, list) and found and all(isinstance(each, dict) for each in found)):
        abort(400)
    return found


def place() -> Place | None:
    try:
        return Place.of(request.args, SCREENS) if "screen" in request.args else None
    except ValueError:
        abort(400)


def sender() -> Sender:
    tab = request.args.get("tab", "")[:40]
    return Sender(tab, place(), number("seen"), request.args.get("sure"))


def number(name: str) -> int | None:
    return request.args.get(name, type=int)


def stretch() -> tuple[int, int]:
    """Where a list starts, and how long it is."""
    return max(number("start") or 0, 0), min(number("most") or _MOST_ITEMS, _MOST_ITEMS)


def _jpeg(picture: bytes) -> Response:
    return Response(
        picture, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=600"}
    )
