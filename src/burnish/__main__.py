"""Where the `burnish` command starts, and `python -m burnish` too."""

import gc

# Importing numba makes a great many objects and no garbage. Looking for it as often as Python does,
# and once more on the way out, would take a fifth of a short command's time.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def run() -> None:
    """Run the command, in a process of its own."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from burnish.cli import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
