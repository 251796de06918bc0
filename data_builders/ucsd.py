"""UCSD Ped1 and Ped2: folders of TIFF frames, spans in a MATLAB script, masks as BMP files."""

from abc import abstractmethod
from dataclasses import replace
from pathlib import Path

from data_builders.base import Splits
from data_builders.layout import SourceBuilder, labelled, normal
from data_builders.quirks import MendedFrames
from jvad.data.labels import read_labels

_CITATION = """@inproceedings{mahadevan2010anomaly,
  title={Anomaly Detection in Crowded Scenes},
  author={Mahadevan, Vijay and Li, Weixin and Bhalodia, Viral and Vasconcelos, Nuno},
  booktitle={CVPR},
  year={2010}
}"""


class _Ucsd(SourceBuilder):
    citation = _CITATION
    homepage = "http://www.svcl.ucsd.edu/projects/anomaly/"
    download = f"Download and unpack {homepage}UCSD_Anomaly_Dataset.tar.gz"
    grey = True

    @property
    @abstractmethod
    def folder_name(self) -> str: ...

    def list_videos(self) -> Splits:
        script = self.find(f"Test/{self.folder_name}.m")
        labels = self.given_labels or replace(read_labels(script), others=None)
        root = script.absolute().parent.parent
        return {
            "train": normal(self._clips(root / "Train")),
            "test": labelled(self._clips(root / "Test"), labels),
        }

    def _clips(self, split: Path) -> list[MendedFrames]:
        folders = sorted(split.glob(f"{split.name}[0-9][0-9][0-9]"))  # not the `_gt` folders
        return [MendedFrames(folder.name, folder, self.fps) for folder in folders]


class UcsdPed1(_Ucsd):
    """A walkway seen along its length. Bikes, skaters and carts are the anomalies."""

    folder_name = "UCSDped1"
    official_counts = (34, 36)


class UcsdPed2(_Ucsd):
    """A walkway seen from the side. Bikes, skaters and carts are the anomalies."""

    folder_name = "UCSDped2"
    official_counts = (16, 12)
