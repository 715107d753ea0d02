"""The job's options, as the engine passes them to a worker."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Options:
    out: Path
    gif: bool = True
    counts: bool = False
    difference: bool = False
    flip: bool = False
    size: int = 256
    ply_ms: int = 600

    def __post_init__(self) -> None:
        if not 160 <= self.size <= 1024:
            raise ValueError(f"the size is {self.size}; choose 160 to 1024 pixels")
        if self.ply_ms <= 0:
            raise ValueError(f"the time per ply is {self.ply_ms} ms; choose a positive time")

    @classmethod
    def from_environment(cls) -> Self:
        fields = json.loads(os.environ["HEATMAP_OPTIONS"])
        return cls(out=Path(fields.pop("out")), **fields)
