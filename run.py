"""Set up `.venv` with nothing but Python, then run the demo or the tests: `python run.py demo|test`."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
COMMANDS = {"demo": (".", "headstart", "demo"), "test": (".[dev]", "pytest"), "install": (".[dev]",)}


def main(name: str = "", *arguments: str) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("headstart needs Python 3.11 or newer.")
    if name not in COMMANDS:
        sys.exit(f"Usage: python run.py {'|'.join(COMMANDS)}")
    packages, *module = COMMANDS[name]
    installed = ROOT / ".venv" / f"{packages.strip('.[]') or 'core'}.installed"
    if not installed.exists() or installed.stat().st_mtime < (ROOT / "pyproject.toml").stat().st_mtime:
        print("Installing into .venv. The first time takes a few minutes.", file=sys.stderr)
        if not PYTHON.exists():
            venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
        if failed := subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", packages], cwd=ROOT):
            return failed
        installed.write_text("")
    return subprocess.call([PYTHON, "-m", *module, *arguments], cwd=ROOT) if module else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
