"""Where large temporary files go."""

import os
from pathlib import Path

import platformdirs


def scratch_root() -> Path:
    """`BURNISH_SCRATCH`, or the user's cache. The system's temporary folder is often in memory."""
    root = Path(os.environ.get("BURNISH_SCRATCH") or platformdirs.user_cache_dir("burnish"))
    root.mkdir(parents=True, exist_ok=True)
    return root
