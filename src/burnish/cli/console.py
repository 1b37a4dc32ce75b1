"""What every command shows: warnings, errors and progress."""

from collections.abc import Iterator
from contextlib import contextmanager

import click
from tqdm import tqdm

from burnish.arrays import Progress
from burnish.errors import warnings_to


@contextmanager
def reporting() -> Iterator[None]:
    """Show warnings and errors about input as plain sentences."""
    try:
        with warnings_to(lambda message: click.echo(f"Warning: {message}", err=True)):
            yield
    except (ValueError, OSError) as error:
        raise click.ClickException(str(error)) from error


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar that appears at the first report."""
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(desc=title, total=1000, bar_format=layout, delay=1e-9) as bar:
        yield lambda done, total: bar.update(1000 * done // total - bar.n)
