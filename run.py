"""Set up `.venv` from the lock file, then open the demo, run the tests or build the manual.

python run.py demo
python run.py test [PYTEST ARGUMENTS]
python run.py manual
python run.py setup
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
VERSION = (ROOT / ".python-version").read_text().strip()
COMMANDS = {
    "demo": ["-m", "burnish.gui.demo"],
    "test": ["-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadgroup"],
    "manual": ["-m", "sphinx", "--quiet", "--fail-on-warning", "--fresh-env", "docs", "site"],
    "setup": ["-c", ""],
}


def interpreter() -> str:
    """The Python that the lock file is for, which need not be the one that runs this."""
    if sys.version.startswith(f"{VERSION}."):
        return sys.executable
    return shutil.which(f"python{VERSION}") or sys.exit(f"Install Python {VERSION}, and use it.")


def set_up() -> None:
    """Install the locked packages and this checkout, unless they are there already."""
    lock, stamp = ROOT / "requirements.lock", ENVIRONMENT / "installed-from"
    wanted = lock.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing into .venv. This takes a few minutes, once.", flush=True)
    if (
        not PYTHON.exists()
        or f"version = {VERSION}." not in (ENVIRONMENT / "pyvenv.cfg").read_text()
    ):
        subprocess.run([interpreter(), "-m", "venv", "--clear", ENVIRONMENT], check=True)
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*install, "--requirement", lock, "--editable", ROOT], check=True)
    stamp.write_bytes(wanted)


def screen_for(name: str) -> list[str]:
    """The prefix that gives the tests a virtual screen, on a Linux machine that has none."""
    has_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if sys.platform != "linux" or has_screen or name in ("manual", "setup"):
        return []
    if name == "demo":
        sys.exit("napari needs a screen, and DISPLAY is not set.")
    if not shutil.which("xvfb-run"):
        sys.exit("The tests open real windows. Install the packages in .ci/system-packages.txt.")
    return ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"]


def main() -> int:
    """Run the command that the arguments name."""
    name, *extra = sys.argv[1:] or [""]
    if name not in COMMANDS:
        sys.exit(__doc__)
    screen = screen_for(name)
    set_up()
    return subprocess.call([*screen, PYTHON, *COMMANDS[name], *extra], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
