"""`burnish.try_methods`: every suitable method of an operation, on one region."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NamedTuple

from burnish.core.arrays import read_region
from burnish.core.docstrings import documented
from burnish.core.image import Image
from burnish.core.progress import Progress
from burnish.core.regions import centre_of, whole
from burnish.execution.methods import PreviewSource
from burnish.operations.compare import compare
from burnish.operations.shared.description import description_of
from burnish.operations.shared.inputs import ImageLike, as_image
from burnish.operations.shared.noise import noise_in, stated_noise
from burnish.operations.shared.parameters import Reporting
from burnish.workflows.previews import Preview, PreviewRequest


class Trial(NamedTuple):
    """How one method fared."""

    method: str
    preview: Preview | None = None
    """Its `after` is the result. None where the method refused the image."""
    seconds: float = 0.0
    scores: Mapping[str, float] = {}
    """Those of `compare`, if there is a reference."""
    source_scores: Mapping[str, float] = {}
    """The same for the source, which the method should beat."""
    refusal: str = ""


@documented
def try_methods(
    function: Annotated[Callable[..., Any], "`denoise`, `despeckle`, `upscale` or `inpaint`."],
    image: Annotated[ImageLike, "Best a small one, since some methods are slow."],
    *,
    reference: Annotated[ImageLike, "A clean image of the result's shape, for scores."] = None,
    progress: Reporting = None,
    **settings: Annotated[Any, "Other parameters of the function."],
) -> list[Trial]:
    """Run each method that suits the image's noise, as the widgets' Try all does.

    Returns
    -------
    list of Trial
        Each has its `method`, its `seconds`, its `scores`, and the result as `preview.after`.

    Examples
    --------
    >>> import burnish, numpy as np
    >>> holes = np.eye(32, dtype=bool)
    >>> [each.method for each in try_methods(burnish.inpaint, np.ones((32, 32)), damaged=holes)]
    ['lowrank', 'gsm']
    """
    source, described = as_image(image), description_of(function)
    if not described.methods or described.preview != "exact":
        raise ValueError(f"`{described.name}` has no methods to try on a part of an image.")
    source = replace(source, data=PreviewSource(source.data), levels=())
    request = PreviewRequest(described, source, {"method": "auto"} | settings, whole(source.shape))
    truth = None if reference is None else as_image(reference)
    return list(trials(request, truth, None, Progress.of(progress)))


def trials(
    request: PreviewRequest, reference: Image | None, data_range: float | None, progress: Progress
) -> Iterator[Trial]:
    """The trial of each suitable method, as soon as it is done."""
    result = request.result()
    if reference and reference.shape != result.shape:
        raise ValueError(f"The reference is {reference.shape}, and the result {result.shape}.")
    step = request.operation.step_in(result)
    noise = next(iter(noise_in(step) or stated_noise(request.values.get("noise"), result)), None)
    names = [
        name
        for name, method in request.operation.methods.items()
        if name != "auto" and (not hasattr(method, "suits") or method.suits(noise))
    ]
    speck = replace(request, region=centre_of(request.region, [4] * len(request.region)))
    for done, name in enumerate(names):
        report = progress.step(done, len(names))
        try:
            speck.with_values(method=name).draft(report.part(0, 0))  # Compiling is not timed.
            start, preview = time.perf_counter(), request.with_values(method=name).draft(report)
        except ValueError as error:
            yield Trial(name, refusal=str(error))
            continue
        trial = Trial(name, preview, time.perf_counter() - start)
        if reference:
            truth = read_region(reference.data, preview.region)
            score = partial(compare, truth, axes=result.axes, data_range=data_range)
            trial = trial._replace(
                scores=score(preview.after.data), source_scores=score(preview.before)
            )
        yield trial
