"""SeaweedFS as an S3 server on loopback, and a proxy that delays or cuts what it is asked."""

import os
import socket
import socketserver
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import fsspec

_HOST = "127.0.0.1"
CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "local-test",
    "AWS_SECRET_ACCESS_KEY": "local-test-secret",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


class Seaweed:
    """`start` again after `stop` serves the same data at the same address."""

    def __init__(self, program: str, folder: Path) -> None:
        flags = ["master.port", "volume.port", "filer.port", "s3.port"]
        ports = dict(zip([*flags, *(f"{f}.grpc" for f in flags)], _free_ports(8), strict=True))
        self.port, self.folder = ports["s3.port"], folder
        self.words = [str(Path(program).resolve()), "server", f"-dir={folder}", f"-ip={_HOST}"]
        self.words += [f"-ip.bind={_HOST}", "-s3", "-s3.port.iceberg=0", "-master.telemetry=false"]
        self.words += ["-volume.max=20", "-master.volumeSizeLimitMB=256"]
        self.words += [f"-{flag}={port}" for flag, port in ports.items()]

    def start(self) -> None:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(
            self.words, cwd=self.folder, env=os.environ | CREDENTIALS, **quiet
        )
        for _ in range(120):
            with suppress(Exception):
                if not self.client().exists("probe"):
                    self.client().mkdir("probe")
                self.client().pipe("probe/ready", b"ready")
                return
            time.sleep(0.5)
        self.stop()
        raise RuntimeError(f"{self.words[0]} did not start")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def client(self) -> fsspec.AbstractFileSystem:
        key, secret, *_ = CREDENTIALS.values()
        url = f"http://{_HOST}:{self.port}"
        return fsspec.filesystem("s3", key=key, secret=secret, endpoint_url=url)


@contextmanager
def proxy(port: int, on_request) -> Iterator[str]:
    """Its address. `on_request` gets each request's first line before it is passed on."""

    def forward(source: socket.socket, target: socket.socket, watched: bool) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if watched and data.startswith((b"GET ", b"HEAD ")):
                    on_request(data.partition(b"\r")[0].decode())
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError), socket.create_connection((_HOST, port)) as server:
                for end in (server, self.request):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                back = server, self.request, False
                threading.Thread(target=forward, args=back, daemon=True).start()
                forward(self.request, server, True)

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 128

    with Server((_HOST, 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        yield f"http://{_HOST}:{listening.server_address[1]}"
        listening.shutdown()


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((_HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]
