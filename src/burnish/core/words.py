"""Numbers as people write them."""

import math

import numpy as np

_PLAIN_RANGE = (1e-6, 1e15)  # Beyond these, zeros are harder to count than an exponent is to read.


def number_text(value: float, digits: int = 4) -> str:
    """A number to some significant digits, with no exponent. Its whole part is never rounded off.

    Examples
    --------
    >>> [number_text(each) for each in (61423.7, 12.3456, 0.00003125, 2.0, -0.0, 1.5e-12)]
    ['61424', '12.35', '0.00003125', '2', '0', '1.5e-12']
    """
    if not _PLAIN_RANGE[0] <= abs(value) < _PLAIN_RANGE[1]:
        return f"{value + 0:.{digits}g}"
    digits = max(digits, math.floor(math.log10(abs(value))) + 1)
    return np.format_float_positional(float(value), digits, fractional=False, trim="-")
