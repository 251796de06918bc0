"""Where a live stream is, told without its password."""

import re
from dataclasses import dataclass

import av

from jvad.errors import require
from jvad.video.source import MAX_PIXELS

# Mistyped addresses match too, so that none is echoed as a missing file.
_SCHEME = re.compile(r"[a-z][a-z0-9+]+:/+|(?=[^/:\\]{2,}:[^/\\]*@)", re.IGNORECASE)
_DEVICE = re.compile(r"(avfoundation|dshow|v4l2):(.+)|/dev/(?:video|v4l/).+")
_SECRET = re.compile(r"((?:pass(?:word|wd)?|pwd|pw|token|key|auth)=)[^&;/]*", re.IGNORECASE)
# With no `file`, a server cannot point at anything on this machine's disks.
_PROTOCOLS = {
    **dict.fromkeys(("http", "https"), "crypto,http,https,tcp,tls"),
    **dict.fromkeys(("rtsp", "rtsps"), "rtp,rtsp,rtsps,srtp,tcp,tls"),
}
_OPEN_S = 15.0
SILENCE_S = 6.0  # with no video for this long, a connection is dead


def is_stream(item: object) -> bool:
    return isinstance(item, str) and bool(_SCHEME.match(item) or _DEVICE.fullmatch(item))


@dataclass(frozen=True, repr=False)
class Address:
    """An RTSP or HTTP address, or a device. As text it is safe to print and to store."""

    url: str

    def open(self) -> av.container.InputContainer:
        """FFmpeg's errors quote the whole address: show only their `strerror`."""
        if device := _DEVICE.fullmatch(self.url):
            driver = device[1] or "v4l2"
            require(driver in av.formats_available, f"{self}: this system has no {driver}.")
            return av.open(device[2] or self.url, format=driver)
        scheme, _, rest = self.url.partition("://")
        scheme = scheme.lower()
        require(scheme in _PROTOCOLS, f"{self}: a stream is rtsp://, http(s):// or a device.")
        return av.open(
            f"{scheme}://{rest}",
            # Over UDP, a busy network loses packets and smears the picture.
            container_options={"protocol_whitelist": _PROTOCOLS[scheme], "rtsp_transport": "tcp"},
            options={"max_pixels": str(MAX_PIXELS)},
            timeout=(_OPEN_S, SILENCE_S),
            metadata_errors="replace",
        )

    def __repr__(self) -> str:
        if not (scheme := _SCHEME.match(self.url)):
            return self.url
        # People paste passwords unescaped, so one may hold "@", "/" or "?" wherever it stands.
        host, slash, path = self.url[scheme.end() :].partition("/")
        place = host + slash + _SECRET.sub(r"\1***", path)
        return scheme[0] + place.rpartition("@")[2].partition("?")[0]
