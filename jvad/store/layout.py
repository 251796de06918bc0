"""Where each video's files are in a run folder."""

from dataclasses import dataclass
from pathlib import Path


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

    def remove(self) -> None:
        """Its results, and the pictures that were drawn from them."""
        drawn = [f"plots/{self.name}.svg", f"plots/{self.name}.png", f"annotated/{self.name}.mp4"]
        ours = [self.record, self.scores, self.evidence, self.maps, self.explanation]
        for path in [*ours, *(self.run / name for name in drawn)]:
            path.unlink(missing_ok=True)
