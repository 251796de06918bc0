"""Cameras on loopback: an RTSP server with a publisher, and an HTTP one."""

import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av

USER, PASSWORD = "viewer", "s3cret-pw"
_CONFIG = """
rtspAddress: "127.0.0.1:{port}"
rtspTransports: [tcp]
readTimeout: 10m
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
- {{user: any, permissions: [{{action: publish}}]}}
- {{user: {user}, pass: {password}, permissions: [{{action: read}}]}}
paths: {{all_others: }}
"""


def wait_until(condition, timeout_s=200):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


class RtspServer:
    """`mediamtx`, on a port that it keeps across restarts."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{self.port}/yard"
        self._config, self._log = folder / "mediamtx.yml", folder / "mediamtx.log"
        self._config.write_text(_CONFIG.format(port=self.port, user=USER, password=PASSWORD))

    @contextmanager
    def running(self):
        with self._log.open("w") as log:
            process = subprocess.Popen(["mediamtx", self._config], stdout=log, cwd=self._log.parent)
        try:
            wait_until(lambda: "listener opened" in self._log.read_text())
            yield
        finally:
            process.kill()
            process.wait()

    def has_reader(self):
        return "is reading" in self._log.read_text()

    def publish(self, path):
        """Send the file at its own pace once someone reads. Returns when each frame was sent."""
        address, sent = f"rtsp://127.0.0.1:{self.port}/yard", []
        with (
            av.open(str(path)) as file,
            av.open(address, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as server,
        ):
            stream = server.add_stream_from_template(file.streams.video[0])
            server.start_encoding()
            wait_until(self.has_reader)
            for packet in _paced(file):
                packet.stream = stream
                server.mux(packet)
                sent.append(time.time())
        return sent


def _paced(file):
    began_s = time.monotonic()
    for packet in file.demux(video=0):
        if packet.size:
            time.sleep(max(began_s + float(packet.dts * packet.time_base) - time.monotonic(), 0))
            yield packet


@contextmanager
def http_camera(respond):
    """Serves each request by `respond(handler)`, and yields an address with a password in it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(ConnectionError):
                respond(self)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://{USER}:{PASSWORD}@127.0.0.1:{server.server_port}/yard?pw={PASSWORD}"
        finally:
            server.shutdown()


def sending(path):
    """All of a file at once, as a server does."""

    def respond(handler):
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(path.read_bytes())

    return respond


def sending_jpegs(path):
    """A file's JPEG frames at its own pace, with no timestamps, as a webcam does."""

    def respond(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
        handler.end_headers()
        with av.open(str(path)) as file:
            for packet in _paced(file):
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {packet.size}\r\n"
                handler.wfile.write(head.encode() + b"\r\n" + bytes(packet) + b"\r\n")

    return respond
