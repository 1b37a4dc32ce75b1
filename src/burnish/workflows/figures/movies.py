"""Writing the frames of a figure as GIF or MP4."""

import itertools
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from PIL import Image as Pillow


def write_gif(frames: Iterator[Pillow.Image], path: Path, seconds: float) -> None:
    """It plays endlessly. Viewers ignore a frame time under 20 ms."""
    timing = {"duration": max(round(1000 * seconds, -1), 20), "loop": 0}
    next(frames).save(path, "GIF", save_all=True, append_images=frames, **timing)


def write_mp4(frames: Iterator[Pillow.Image], path: Path, seconds: float) -> None:
    """In H.264."""
    try:
        import imageio_ffmpeg
    except ImportError as error:
        raise ValueError('MP4 needs pip install "napari-burnish[video]". Or save a GIF.') from error
    first = next(frames)
    options = {"quality": 9, "macro_block_size": 2, "output_params": ["-f", "mp4"]}
    writer = imageio_ffmpeg.write_frames(str(path), first.size, fps=1 / seconds, **options)
    with closing(writer) as video:
        video.send(None)
        for frame in itertools.chain([first], frames):
            video.send(frame.tobytes())
