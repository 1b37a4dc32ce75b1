"""How many cores a piece of work has to itself."""

from contextvars import ContextVar

OWN_CORES = ContextVar("own cores", default=1)
"""More than 1 where an image has fewer blocks than there are workers. FFTs can use them."""
