"""Puts a launcher for uv into the virtualenv, which is first on the PATH of agents and checks.

`uv run` rewrites a lockfile that is outdated or names another index, and then downloads packages. The launcher
prevents that until a task changes a pyproject.toml, so that the lockfile changes only together with the dependencies.
"""

import os
import shlex
import shutil
import subprocess

from environment import write

HEADER = "#!/bin/sh\n# Written by ralph.\n"


def remove_uv_launcher(folder):
    path = os.path.join(folder, "bin/uv")
    if os.path.isfile(path):
        with open(path, "rb") as file:
            is_launcher = file.read(len(HEADER)) == HEADER.encode()
        if is_launcher:
            os.remove(path)


def write_uv_launcher(folder, pyprojects, variable):
    path, uv = os.path.join(folder, "bin/uv"), shutil.which("uv")
    # The project itself depends on uv.
    if os.path.exists(path):
        return
    checksum = "cat %s 2>/dev/null | cksum" % shlex.join(pyprojects)
    current = subprocess.run(checksum, shell=True, capture_output=True, text=True).stdout.strip()
    lines = [
        'case " $* " in',
        '  *" --locked "*) ;;',
        '  *" run "*) [ -z "$UV_LOCKED" ] && [ "$(%s)" = "%s" ] && export %s=1 ;;' % (checksum, current, variable),
        "esac",
        'exec %s "$@"' % shlex.quote(uv),
    ]
    write(path, HEADER + "\n".join(lines) + "\n", 0o755)
