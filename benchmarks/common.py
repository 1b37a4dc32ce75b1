"""What the benchmarks share: the data folder, scores, clocks and tables."""

import argparse
import importlib.util
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

# Memory is read inside the child, since a child's `ru_maxrss` starts from its parent's.
_COMMAND = """
import sys
from burnish.cli import main
main(sys.argv[1:], standalone_mode=False)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def data_folder(description):
    """The folder named on the command line."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="laid out as docs/figures.md describes")
    return parser.parse_args().data


def files(folder, pattern="*"):
    """The files that match, in order."""
    if found := sorted(folder.glob(pattern)):
        return found
    raise SystemExit(f"There is no {pattern} in {folder}.")


def grey(path):
    """A picture's grey values, or its first channel, as floats."""
    with Image.open(path) as picture:
        pixels = np.asarray(picture.convert("L") if picture.mode == "P" else picture, float)
    return np.atleast_3d(pixels)[..., 0]


def with_white_noise(clean, sigma, seed):
    """Unclipped, as the literature has it."""
    return np.random.default_rng(seed).normal(clean, sigma).astype(np.float32)


def psnr(truth, estimate, peak=255):
    """In decibels."""
    return 10 * np.log10(peak**2 / np.mean((np.asarray(estimate, float) - truth) ** 2))


def seconds(work, repeats=5, patience=3):
    """The median time after one warm-up. Work slower than `patience` seconds is timed once."""
    times = []
    while len(times) <= repeats and (not times or times[-1] < patience):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:] or times))


def installed(module):
    """Whether an optional peer can be imported."""
    return importlib.util.find_spec(module) is not None


def print_table(header, rows):
    """Print Markdown, a row as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)


def timed(work):
    """The result of some work, and its seconds."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def printed_by(script, *arguments):
    """The number that a fresh interpreter prints."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()[-1])


def command_cost(*arguments):
    """The seconds and the peak megabytes of a `burnish` command, on Linux."""
    kilobytes, took = timed(lambda: printed_by(_COMMAND, *arguments))
    return took, round(kilobytes / 1e3)


def picture(name):
    """Where the manual keeps a picture."""
    return Path(__file__).parent.parent / "docs" / "pictures" / name
