"""Writing the frames of a figure as GIF or MP4."""

import itertools
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from PIL import Image as Pillow


def write_gif(frames: Iterator[Pillow.Image], path: Path, seconds: float) -> None:
    """An endless loop. Viewers ignore a frame time under 20 ms."""
    timing = {"duration": max(round(1000 * seconds, -1), 20), "loop": 0}
    next(frames).save(path, "GIF", save_all=True, append_images=frames, **timing)


def write_mp4(frames: Iterator[Pillow.Image], path: Path, seconds: float) -> None:
    """H.264 needs even sides, so an odd last row or column of the margin is cropped."""
    try:
        import imageio_ffmpeg
    except ImportError as error:
        raise ValueError('MP4 needs pip install "napari-burnish[video]". Or save a GIF.') from error
    first = next(frames)
    size = [side // 2 * 2 for side in first.size]
    options = {"quality": 9, "macro_block_size": 2, "output_params": ["-f", "mp4"]}
    with closing(imageio_ffmpeg.write_frames(str(path), size, fps=1 / seconds, **options)) as video:
        video.send(None)
        for frame in itertools.chain([first], frames):
            video.send(frame.crop((0, 0, size[0], size[1])).tobytes())
