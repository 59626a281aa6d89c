"""A new model for a reloadable design. It is a build that keeps the wiring, and so the RTL."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from qednet._support.errors import require
from qednet._support.progress import Progress, silent
from qednet._support.wording import arg
from qednet.backends.hdl.folder import MANIFEST
from qednet.backends.hdl.options import HardwareOptions
from qednet.data import ReadOptions, Source
from qednet.data.dataset import Dataset
from qednet.data.recordings import Recordings
from qednet.flow.build import Build, build
from qednet.flow.socket import Socket
from qednet.learn.settings import Settings
from qednet.model import Model


class Wiring(Socket):
    """A socket that also holds all that no load can change."""

    def __init__(self, folder: Path, effort: float | None = None) -> None:
        super().__init__(folder)
        baseline = self.model.evidence.baseline
        self._effort = effort or (baseline.effort if baseline else 1.0)
        require(
            self.model.net.reloadable,
            f"the design in {folder} is not reloadable, so a new model needs new hardware. Build it with "
            f"{arg('reloadable', True)}, or keep only its ports with qed build --socket.",
        )
        listed = json.loads((folder / MANIFEST).read_text("utf-8-sig")).get("files", ())
        self._rtl = {str(name) for name in listed if str(name).startswith("rtl/")}
        for name in sorted(self._rtl):
            require(
                (folder / name).is_file(),
                f"{folder / name} is missing, and a retraining keeps it. Put it back.",
            )

    def settings(self, given: Settings, hardware: HardwareOptions) -> Settings:
        """What is not given is as in the last training."""
        model = self.model
        evidence, before = model.evidence, dict[str, Any](effort=self._effort)
        kept_no_rate = evidence.threshold_rows and evidence.threshold_rows.doubt
        if not (given.given("class_weight", "max_fpr") or kept_no_rate):
            before |= {"max_fpr": evidence.max_fpr, "class_weight": _class_weight(model)}
        if evidence.ordered and not given.independent:
            before["ordered"] = True
        settings = super().settings(replace(given, **before), hardware)
        return replace(settings, keeps_wiring=True, latency_ns=None)

    def kept(self, files: dict[str, str]) -> Mapping[str, str | bytes]:
        """The RTL is copied, so that it stays as it is whoever edited it, and whichever release wrote it."""
        return {
            name: (self.folder / name).read_bytes() if name in self._rtl else text
            for name, text in files.items()
        }


def _class_weight(model: Model) -> dict | str | None:
    """Weights that evened out the classes must do so for their new shares too."""
    evidence = model.evidence
    if evidence.max_fpr or not evidence.class_weights:
        return None
    if evidence.baseline and evidence.baseline.is_balanced:
        return "balanced"
    return dict(zip(model.classes, evidence.class_weights, strict=True))


def retrain(
    wiring: Wiring,
    data: Source | Dataset | Recordings,
    folder: Path,
    reading: ReadOptions,
    settings: Settings,
    holdout: float,
    test_path: Source | None = None,
    progress: Progress = silent,
) -> Build:
    old = wiring.folder.resolve()
    require(
        not folder.exists() or not (folder.samefile(old) or folder.resolve() in (old / "rtl", old / "sim")),
        f"{folder} holds the old design, which a retraining leaves as it is. Give another folder.",
    )
    hardware = HardwareOptions(wiring.name, language=wiring.ports.options.language)
    return build(data, folder, reading, settings, hardware, holdout, test_path, progress, wiring)
