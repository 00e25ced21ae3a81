"""Lets a test need programs. `make test` installs those that tests/programs.py lists."""

import shutil

from support.left_out import leave_out


def need_programs(*names):
    """Call it in a test or a fixture, as in `need_programs("soffice", "pdftoppm")`."""
    for name in names:
        if not shutil.which(name):
            leave_out(f"{name} is not installed")
