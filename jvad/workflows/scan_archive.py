"""Saving the results that a scan is about to drop.

Recorders overwrite their footage, and then a video's events and clips are all that is left of it.
"""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from jvad.phrases import counted
from jvad.progress import note
from jvad.store.layout import VideoFiles
from jvad.store.records import RECORD
from jvad.store.resuming import earlier_run
from jvad.store.run import Run
from jvad.store.writing import write_results
from jvad.video.source import Source, fingerprint_of


def archive_departed(folder: Path, sources: Sequence[Source]) -> None:
    """Copy into a run of their own the videos that are no longer inputs, or no longer the same."""
    if (record := earlier_run(folder)) is None:
        return
    earlier, footage = Run(folder, record), {source.name: source.fingerprint for source in sources}
    departed = [
        video
        for video in earlier.videos
        if video.name not in footage
        or (video.footage != footage[video.name] and earlier.events_of(video.name))
    ]
    if not departed:
        return
    scanned_at = datetime.fromtimestamp((folder / RECORD).stat().st_mtime)
    digest = fingerprint_of([(video.name, video.fingerprint) for video in departed])[:6]
    archive = folder / "archive" / f"{scanned_at:%Y-%m-%d_%H%M%S}_{digest}"
    for video in departed:
        for path in VideoFiles(folder, video.name).existing():
            copy = archive / path.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    write_results(Run(archive, replace(record, videos=departed, finished=True)))
    note(f"The earlier results of {counted(len(departed), 'video')} are now in {archive}")
