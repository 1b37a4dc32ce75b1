"""What follows from the steps that made an image."""

from burnish.core.image import Image
from burnish.core.provenance import Step, steps_of
from burnish.operations.shared.catalogue import find_operation
from burnish.operations.shared.description import checksum_of


def is_ultrasound(image: Image) -> bool:
    """Whether its header or its steps say that an image is a scanner's screen."""
    steps = steps_of(image.provenance)
    return image.is_ultrasound or any(step["measured"].get("ultrasound") for step in steps)


def steps_on(image: Image) -> list[Step]:
    """Its steps, without those that changed only channels which it has since left behind."""
    own = None if "C" in image.axes else image.channel_place.get("number")
    steps = steps_of(image.provenance)
    return [step for step in steps if own is None or step.get("channel", own) == own]


def changes_to(image: Image) -> list[Step]:
    """The steps that changed its values, and did not merely choose some."""
    return [step for step in steps_on(image) if _effect(step) != "selects"]


def is_denoised_from(result: Image, source: Image) -> bool:
    """Whether provenance shows that `source` still has the noise that `result` lost."""
    earlier, steps = steps_of(source.provenance), steps_of(result.provenance)
    effects = set(map(_effect, steps[len(earlier) :]))
    if steps[: len(earlier)] != earlier or "restores" not in effects or "degrades" in effects:
        return False
    then, now = steps[len(earlier)].get("input"), checksum_of(source)
    return then == now if then and now else bool(changes_to(source))


def _effect(step: Step) -> str:
    described = find_operation(step["operation"])
    return described.effect if described else "derives"
