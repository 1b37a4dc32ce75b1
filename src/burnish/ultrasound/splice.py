"""The settings of the ultrasound paper's loop, and the threshold that it learns."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Self

from burnish.core.parameters import Control
from burnish.core.provenance import check_format
from burnish.denoising.lowrank import LowRank

FORMAT = 1


@dataclass(frozen=True)
class Reference:
    """The mean Otsu threshold of clean scans (the paper's Algorithm 1)."""

    threshold: float
    images: int

    def __post_init__(self) -> None:
        if not (math.isfinite(self.threshold) and self.images > 0):
            raise ValueError("it needs a finite threshold, from one image or more.")

    def text(self) -> str:
        """The JSON that `load` reads."""
        return json.dumps({"format": FORMAT} | vars(self))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file that `learn_threshold` saved."""
        try:
            record = json.loads(Path(path).expanduser().read_bytes())
            check_format(record, FORMAT)
            return cls(float(record["threshold"]), int(record["images"]))
        except (
            AttributeError,
            KeyError,
            OSError,
            OverflowError,
            RecursionError,
            TypeError,
            ValueError,
        ) as error:
            raise ValueError(
                f"{path} is not a threshold saved by `burnish learn`: {error}"
            ) from error


def parse_threshold(text: str) -> float:
    """A number, or the one in a saved file. Reading it here keeps the path out of provenance."""
    return Reference.load(text).threshold if text.lower().endswith(".json") else float(text)


@dataclass(frozen=True)
class SpliceLoop(LowRank):
    """To repeat the ultrasound paper. Denoises, decomposes and tests, until the image passes.

    References
    ----------
    .. [1] Kushwaha, S. and Singh, R. K. (2018). Robust denoising technique for ultrasound images by
       splicing of low rank filter and principal component analysis. Biomedical Research 29(18).
    """

    name: ClassVar[str] = "loop"
    group: ClassVar[str] = "Papers"
    uses_neighbour_frames: ClassVar[bool] = False

    rounds: Annotated[
        int, Control("The maximum number of rounds, in case the test never passes.", (1, 20))
    ] = 4
    threshold: Annotated[
        float | None,
        Control(
            "Stop once the image's Otsu threshold is no higher than this, as the paper does. "
            "Give a number, or a .json file from `burnish learn`. "
            "Left out, it stops once a quarter of the noise remains.",
            parse=parse_threshold,
        ),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threshold is not None and not (
            isinstance(self.threshold, int | float) and math.isfinite(self.threshold)
        ):
            raise ValueError("`threshold` must be a number, such as a `Reference`'s `threshold`.")
