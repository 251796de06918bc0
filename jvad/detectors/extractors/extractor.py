"""Pictures in, one vector for each 16 frames out."""

import hashlib
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from filelock import FileLock

from jvad.cache import cache_folder
from jvad.data.features import CLIP_FRAMES, Provenance
from jvad.detectors.extractors.config import RANDOM_WEIGHTS, ExtractorConfig
from jvad.detectors.extractors.encoders import streams_of
from jvad.progress import warn
from jvad.store.files import replacing
from jvad.training import compute_dtype
from jvad.video.background import in_background
from jvad.video.chunks import Chunk, Picture
from jvad.video.source import fingerprint_of
from jvad.video.windows import Block, Window, blocks

# One picture more than a clip, for the flow of its last frame.
_CLIPS = Window(after=CLIP_FRAMES, stride=CLIP_FRAMES, batch=1)


def picture_of(config: ExtractorConfig) -> Picture:
    return Picture(config.size, config.size, colour=True, max_fps=config.max_fps)


class Extractor:
    """Threads may share one. Its weights are loaded when the first clip needs them."""

    def __init__(self, config: ExtractorConfig) -> None:
        self.picture = picture_of(config)
        self.on_cpu = jax.default_backend() == "cpu"
        self._batch = config.batch_clips or (2 if self.on_cpu else 32)
        self._streams = streams_of(config, compute_dtype(config.precision))
        self._variables: Any = None
        self._loading = threading.Lock()
        self._encode = jax.jit(self._vectors)

        weights, digest = config.weights, _digest([stream.path for stream in self._streams])
        if weights == RANDOM_WEIGHTS:
            warn("The extractor's weights are random, which is only good for trying things out.")
        elif weights and (local := Path(weights).expanduser()).exists():
            weights = str(local.absolute())
        self.provenance = Provenance(config.name, digest, config.size, config.max_fps, weights)

    def features(
        self, chunks: Iterable[Chunk], *, known: int = 0, live: bool = False
    ) -> Iterator[Chunk]:
        """A chunk for each clip, with its first frame and its vector, [1, 1, width].

        The first `known` clips come with an empty vector, and cost only their decoding. `live`
        gives each vector as soon as it can be had.
        """
        clips = _clips(chunks)
        for block in islice(clips, known):
            yield block.as_chunk(np.empty((1, 1, 0), np.float32))
        batch = 1 if live else self._batch
        prepared = (
            (block._replace(data=np.empty(0)), [s.prepare(block.data) for s in self._streams])
            for block in clips
        )
        with closing(in_background(prepared, depth=batch)) as ready:
            while group := list(islice(ready, batch)):
                padded = [inputs for _, inputs in group + group[-1:] * (batch - len(group))]
                stacked = [np.stack(rows) for rows in zip(*padded, strict=True)]
                vectors = np.asarray(self._encode(self._loaded(), stacked))
                for (block, _), vector in zip(group, vectors, strict=False):
                    yield block.as_chunk(vector[None, None])

    def _loaded(self) -> Any:
        with self._loading:
            if self._variables is None:
                variables = [stream.variables(self.picture.width) for stream in self._streams]
                self._variables = jax.device_put(variables)
        return self._variables

    def _vectors(self, variables: Any, inputs: list[jax.Array]) -> jax.Array:
        parts = zip(self._streams, variables, inputs, strict=True)
        return jnp.concatenate([stream.encode(own, clips) for stream, own, clips in parts], axis=-1)


def _clips(chunks: Iterable[Chunk]) -> Iterator[Block]:
    """A last clip that is mostly padding would look frozen, so its frames join the one before."""
    for block in blocks(chunks, _CLIPS):
        if block.fresh or len(np.unique(block.times)) >= CLIP_FRAMES * 3 // 4:
            yield block


def _digest(paths: list[Path | None]) -> str:
    digests = [_file_digest(path) for path in paths if path]
    if len(digests) > 1:
        return hashlib.sha256("".join(digests).encode()).hexdigest()
    return digests[0] if digests else RANDOM_WEIGHTS


def _file_digest(path: Path) -> str:
    """Remembered until the file changes, since hashing it takes longer than loading it."""
    stat = path.stat()
    stamp = fingerprint_of(path.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    remembered = cache_folder("digests") / stamp
    with FileLock(remembered.with_suffix(".lock")):
        if not remembered.exists():
            with path.open("rb") as file, replacing(remembered) as out:
                out.write(hashlib.file_digest(file, "sha256").hexdigest())
    return remembered.read_text()
