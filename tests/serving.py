"""Loopback servers: any handler, and enough of S3, Cloud Storage and the Hub for their clients."""

import hashlib
import http.server
import json
import threading
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape


@contextmanager
def serving(answer):
    """Its address. `answer(request)` gives a status and a body, and optionally headers."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query, keep_blank_values=True))
            request = SimpleNamespace(path=unquote(url.path), query=query, headers=self.headers)
            status, body, headers = (*answer(request), {})[:3]
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

        def handle(self):
            # A client may cancel a request, and the traceback would land in its test's stderr.
            with suppress(ConnectionError):
                super().handle()

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Buckets:
    """One set of `objects` under three APIs. `refusal(key)` is a status, or None to allow."""

    def __init__(self):
        self.objects, self.downloads, self.refusal = {}, [], lambda key: None

    def __call__(self, request):
        if request.path.startswith(("/api/", "/datasets/", "/buckets/")):
            return self._hub(request)
        return self._gcs(request) if "/storage/v1/" in request.path else self._s3(request)

    def _under(self, prefix):
        return {key: data for key, data in self.objects.items() if key.startswith(prefix)}

    def _download(self, key):
        if key not in self.objects:
            return 404, b""
        self.downloads.append(key)
        return 200, self.objects[key], {"ETag": _hash(self.objects[key])}

    def _s3(self, request):
        key = request.path.removeprefix("/bucket").lstrip("/")
        if status := self.refusal(key or request.query.get("prefix", "")):
            return status, b"<Error><Code>AccessDenied</Code></Error>"
        if key:
            return self._download(key)
        listed = "".join(
            f"<Contents><Key>{escape(k)}</Key><Size>{len(v)}</Size><ETag>{_hash(v)}</ETag></Contents>"
            for k, v in self._under(request.query.get("prefix", "")).items()
        )
        return 200, f"<ListBucketResult>{listed}</ListBucketResult>".encode()

    def _gcs(self, request):
        key = request.path.partition("/o/")[2]
        if status := self.refusal(key or request.query.get("prefix", "")):
            return status, {"error": {"code": status, "message": "Anonymous caller lacks access."}}
        if request.query.get("alt") == "media":
            return self._download(key)
        items = {
            k: {
                "kind": "storage#object",
                "name": k,
                "bucket": "bucket",
                "size": len(v),
                "etag": _hash(v),
            }
            for k, v in self._under(request.query.get("prefix", "")).items()
        }
        if key:
            return (200, items[key]) if key in items else (404, b"")
        return 200, {"kind": "storage#objects", "items": list(items.values())}

    def _hub(self, request):
        _, resolves, key = request.path.replace("/resolve/main/", "/resolve/").partition(
            "/resolve/"
        )
        if status := self.refusal(key):
            return status, b"", {"X-Error-Code": "GatedRepo" if resolves else "RepoNotFound"}
        if resolves:
            return self._download(key)
        if "/commits/" in request.path:  # older clients ask for the last one
            commit = {"id": "0", "authors": [], "title": "", "message": ""}
            return 200, [commit | {"date": "2020-01-01T00:00:00.000Z"}]
        if "/tree" not in request.path:
            about = {"private": False, "createdAt": "2020-01-01T00:00:00.000Z", "totalFiles": 0}
            return 200, {"id": "user/set", "size": 0, **about}
        folder = request.path.replace("/tree/main", "/tree").partition("/tree")[2].strip("/")
        files = self._under(f"{folder}/".lstrip("/"))
        name = "xetHash" if "/buckets/" in request.path else "oid"
        entries = [
            {"type": "file", "path": k, "size": len(v), name: _hash(v)} for k, v in files.items()
        ]
        folders = {str(each) for key in files for each in PurePosixPath(key).parents}
        folders = {each for each in folders if each.startswith(folder)} - {".", folder}
        entries += [{"type": "directory", "path": each, "oid": "0"} for each in sorted(folders)]
        if request.query.get("recursive", "").lower() != "true":
            entries = [each for each in entries if each["path"].rpartition("/")[0] == folder]
        return 200, entries


def _hash(data):
    return hashlib.md5(data).hexdigest()
