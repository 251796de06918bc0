"""Where each video's files are in a run folder."""

import re
from dataclasses import dataclass
from pathlib import Path

CLIPS = "clips"


@dataclass(frozen=True)
class VideoFiles:
    run: Path
    name: str

    @property
    def scores(self) -> Path:
        return self.run / "scores" / f"{self.name}.csv"

    @property
    def evidence(self) -> Path:
        return self.run / "evidence" / "frames" / f"{self.name}.npy"

    @property
    def maps(self) -> Path:
        return self.run / "evidence" / "maps" / f"{self.name}.npy"

    @property
    def explanation(self) -> Path:
        return self.run / "evidence" / "explanations" / f"{self.name}.npz"

    @property
    def record(self) -> Path:
        """Written last: while it is there, the others are whole."""
        return self.run / "evidence" / "videos" / f"{self.name}.json"

    @property
    def clip_prefix(self) -> str:
        """How the names of its stills and clips start: safe in a URL and on any disk."""
        stem = re.sub(r"[^A-Za-z0-9]+", "-", self.name)[-60:].strip("-") or "video"
        return f"{CLIPS}/{stem}_"

    def existing(self) -> list[Path]:
        """Its results, and all that was drawn or cut from them."""
        own = (path for path in self._results if path.exists())
        return [*own, *self.run.glob(f"{self.clip_prefix}*")]

    def remove(self) -> None:
        """Stills and clips stay, since the next report may want the same ones."""
        for path in self._results:
            path.unlink(missing_ok=True)

    @property
    def _results(self) -> list[Path]:
        drawn = [f"plots/{self.name}.svg", f"plots/{self.name}.png", f"annotated/{self.name}.mp4"]
        ours = [self.record, self.scores, self.evidence, self.maps, self.explanation]
        return [*ours, *(self.run / name for name in drawn)]
