"""Finds and installs the programs that the tests need. `make test` runs its two steps.

`packages` runs before there is a virtual environment, so it imports only the standard library.
What cannot be installed is no error here: the tests that need it are then left out, by name.
"""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys

_INSTALL = {
    "apt-get": ["install", "-y", "-qq", "--no-install-recommends"],
    "dnf": ["install", "-y"],
    "zypper": ["--non-interactive", "install"],
    "pacman": ["-S", "--needed", "--noconfirm"],
    "apk": ["add"],
}
_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# The sandbox's programs, each with its package on Debian and the names that differ elsewhere.
_FOR_SCRIPTS = {
    "lowriter": ("libreoffice-writer", {"pacman": "libreoffice-still"}),
    "localc": ("libreoffice-calc", {"pacman": "libreoffice-still"}),
    "loimpress": ("libreoffice-impress", {"pacman": "libreoffice-still"}),
    "pdftoppm": ("poppler-utils", {"zypper": "poppler-tools", "pacman": "poppler"}),
    "tesseract": (
        "tesseract-ocr",
        {
            "dnf": "tesseract",
            "pacman": "tesseract tesseract-data-eng",
            "apk": "tesseract-ocr tesseract-ocr-data-eng",
        },
    ),
    "pandoc": ("pandoc", {"pacman": "pandoc-cli", "apk": "pandoc-cli"}),
    "dot": ("graphviz", {}),
    "node": ("nodejs", {"zypper": "nodejs-default"}),
}
_FONT = {
    "apt-get": "fonts-liberation",
    "dnf": "liberation-sans-fonts",
    "zypper": "liberation-fonts",
    "pacman": "ttf-liberation",
    "apk": "font-liberation",
}


def find_chromium():
    """The path of $CHROMIUM, or of the system's browser, or of Playwright's own. Or None."""
    return os.environ.get("CHROMIUM") or _systems_chromium() or _playwrights_chromium()


def _systems_chromium():
    for program in filter(None, map(shutil.which, _BROWSERS)):
        # Ubuntu's may be a stub, which only says to install a snap.
        if subprocess.run([program, "--version"], capture_output=True).returncode == 0:
            return program
    return None


def _playwrights_chromium():
    if importlib.util.find_spec("playwright") is None:
        return None
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = playwright.chromium.executable_path
    return path if os.path.exists(path) else None


def _is_ubuntu():
    try:
        release = platform.freedesktop_os_release()
    except (OSError, AttributeError):  # On too old a Python, the Makefile says so next.
        return False
    return release["ID"] == "ubuntu"


def _has_font():
    command = ["fc-list", "--quiet", "Liberation Sans"]
    return shutil.which("fc-list") and subprocess.run(command, capture_output=True).returncode == 0


def _missing_packages(manager):
    has_browser = os.environ.get("CHROMIUM") or _systems_chromium()
    is_there = {
        "bubblewrap": shutil.which("bwrap"),
        # Ubuntu's package is a snap, which a container cannot run. Playwright's build does.
        "chromium": has_browser or _is_ubuntu(),
        "git": shutil.which("git"),
        "procps" if manager in ("apt-get", "zypper") else "procps-ng": shutil.which("ps"),
    }
    for program, (packages, elsewhere) in _FOR_SCRIPTS.items():
        for package in elsewhere.get(manager, packages).split():
            is_there[package] = shutil.which(program)
    is_there[_FONT.get(manager, _FONT["apt-get"])] = _has_font()
    if manager == "apt-get":
        venv = f"python{sys.version_info.major}.{sys.version_info.minor}-venv"
        is_there[venv] = importlib.util.find_spec("ensurepip")
    return [package for package, found in is_there.items() if not found]


def _say(text):
    print(text, file=sys.stderr, flush=True)


def install_packages():
    manager = next(filter(shutil.which, _INSTALL), None)
    missing = _missing_packages(manager)
    if not missing:
        return
    names, is_root = ", ".join(missing), os.geteuid() == 0
    if manager is None or not (is_root or shutil.which("sudo")):
        lacking = "root or sudo" if manager else f"one of {', '.join(_INSTALL)}"
        _say(f"The tests need {names}. To install them, `make test` would need {lacking}.")
        return
    _say(f"Installing {names} with {manager}, {'as root' if is_root else 'through sudo'}.")
    command = [*([] if is_root else ["sudo"]), "env", "DEBIAN_FRONTEND=noninteractive", manager]
    if manager == "apt-get":
        subprocess.run([*command, "update", "-qq"])
    # One by one, so that a package that this system lacks does not hold up the others.
    for package in missing:
        if subprocess.run([*command, *_INSTALL[manager], package]).returncode:
            _say(f"{package} could not be installed.")


def install_browser():
    if find_chromium():
        return
    _say("Installing Playwright's own Chromium into your cache folder.")
    if shutil.which("apt-get") and (os.geteuid() == 0 or shutil.which("sudo")):
        _say("It needs these system packages, which it installs as root or through sudo:")
        subprocess.run(["playwright", "install-deps", "--dry-run", "chromium"])
        subprocess.run(["playwright", "install-deps", "chromium"])
    if subprocess.run(["playwright", "install", "--no-shell", "chromium"]).returncode:
        _say("Chromium could not be installed.")


if __name__ == "__main__":
    {"packages": install_packages, "browser": install_browser}[sys.argv[1]]()
