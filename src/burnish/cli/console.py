"""What every command shows: warnings, errors and progress."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click
from tqdm import tqdm

from burnish.core.errors import printable, warnings_to
from burnish.core.progress import Progress

tqdm.set_lock(threading.RLock())  # Its own lock would start a second process.


def say(message: str) -> None:
    """Print beside the results."""
    click.echo(printable(message), err=True)


@contextmanager
def reporting() -> Iterator[None]:
    """Show warnings and errors about input as plain sentences."""
    try:
        with warnings_to(lambda message: say(f"Warning: {message}")):
            yield
    except (ValueError, OSError) as error:
        raise click.ClickException(printable(str(error))) from error


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar that appears at the first report."""
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(desc=printable(title), total=1000, bar_format=layout, delay=1e-9) as bar:
        yield Progress(lambda share: bar.update(round(1000 * share) - bar.n))
