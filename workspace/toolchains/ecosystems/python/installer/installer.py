"""Runs pip and the project's package manager, and tells a package that cannot be fetched from other failures."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile

from environment import matching, site_of, write_launcher

OFFLINE = re.compile(
    r"connection broken by|Could not fetch URL|Could not resolve host|NewConnectionError|ConnectError|ProxyError"
    r"|error sending request|Network connectivity is disabled|All attempts to connect|Max retries exceeded"
)
NOT_FOUND = re.compile(r"No matching distribution found|not found in the (?:package registry|provided package|cache)")

REMEDY = (
    "Fix what the installer reports above. If packages cannot be downloaded on this machine, install them in your own\n"
    'environment. To use your environment as it is, set `setup = ""` under [defaults] in .ralph.toml.'
)


class Result:
    def __init__(self, status, output):
        self.ok = status == 0
        self.output = output
        self.offline = not self.ok and bool(OFFLINE.search(output))
        self.unavailable = self.offline or (not self.ok and bool(NOT_FOUND.search(output)))


def say(text):
    print("ralph: " + text, flush=True)


def fail(cause, remedy=REMEDY):
    say("%s\n%s" % (cause, remedy))
    sys.exit(1)


def run(argv, shown=None):
    print("$ " + shlex.join(shown or argv), flush=True)
    process = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    lines = []
    for line in process.stdout:
        print(line, end="", flush=True)
        lines.append(line)
    return Result(process.wait(), "".join(lines))


def bundled_pip():
    """The wheel of pip that comes with Python. Debian keeps that wheel in a package of its own."""
    ensurepip = os.path.join(os.path.dirname(os.__file__), "ensurepip/_bundled")
    wheels = [path for folder in (ensurepip, "/usr/share/python-wheels") for path in matching(folder, "pip-*.whl")]
    return next(iter(wheels), None)


def provide_pip(folder):
    """A virtualenv that uv made has no pip, and an agent's `pip install` would then reach the system's."""
    if os.path.exists(os.path.join(folder, "bin/pip")):
        return
    if not importlib.util.find_spec("pip"):
        if not bundled_pip():
            return
        with zipfile.ZipFile(bundled_pip()) as wheel:
            wheel.extractall(site_of(folder))
    for name in ("pip", "pip3"):
        write_launcher(folder, name, "pip._internal.cli.main:main")


def pip_install(folder, arguments, retries=2):
    python = os.path.join(folder, "bin/python")
    if os.path.exists(os.path.join(folder, "bin/pip")):
        options = ["--disable-pip-version-check", "--no-input", "--no-compile", "--retries", str(retries)]
        return run([python, "-m", "pip", "install", *options, *arguments], ["pip", "install", *arguments])
    if shutil.which("uv"):
        return run(["uv", "pip", "install", "--python", python, *arguments])
    message = "No matching distribution found: %s has no pip. On Debian or Ubuntu, run `apt install python3-venv`."
    print(message % sys.executable, flush=True)
    return Result(1, message)
