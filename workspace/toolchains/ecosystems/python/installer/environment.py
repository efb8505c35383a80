"""Creates a virtualenv that can import the packages of the interpreter that runs this module, which is the user's."""

import glob
import os
import re
import shlex
import shutil
import site
import sys
import venv
from importlib import metadata

IN_VIRTUALENV = sys.prefix != sys.base_prefix
USER_SITES = [path for path in sys.path if os.path.basename(path) in ("site-packages", "dist-packages")]
if not IN_VIRTUALENV:
    USER_SITES.insert(0, site.getusersitepackages())

# The file through which a virtualenv imports the user's packages. Python reads .pth files in the order of their names.
INHERITED = "zz-inherited.pth"
# These programs get no launcher, so that they keep running in the environment in which the user installed them.
MANAGERS = ("uv", "poetry", "pdm", "pipenv")


def read(path):
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return ""


def write(path, text, mode=0o644):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
        file.write(text)
    os.chmod(path, mode)


def matching(folder, pattern):
    return sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))


def site_of(folder):
    return next(iter(matching(folder, "lib/*/site-packages")), None)


def write_launcher(folder, name, entry_point):
    module, _, function = entry_point.split("[")[0].replace(" ", "").partition(":")
    # Both sh and Python can read this header, which allows a long path or a space in it.
    header = "#!/bin/sh\n'''exec' %s \"$0\" \"$@\"\n' '''\n" % shlex.quote(folder + "/bin/python")
    call = "import sys\nfrom %s import %s\nsys.exit(%s())\n" % (module, function.split(".")[0], function)
    write(os.path.join(folder, "bin", name), header + call, 0o755)


def inherit_packages(folder, checkout, work):
    """An editable install of the user's leads into their checkout. The new virtualenv gets a copy that leads to the worktree."""

    def to_worktree(match):
        moved = work + match.group(1)
        stays = (match.group(0) + "/").startswith(sys.prefix + "/") or not os.path.exists(moved)
        return match.group(0) if stays else moved

    def redirected(text):
        return re.sub(re.escape(checkout) + r"((?:/[^'\"\n]*)?)(?=['\"\n]|$)", to_worktree, text)

    own, lines = site_of(folder), []
    for path in USER_SITES:
        lines.append(path)
        for file in matching(path, "*.pth"):
            # `setup.py develop` keeps the package's metadata in the checkout, so its path is left to the import hook.
            text = read(file) if file.endswith("easy-install.pth") else redirected(read(file))
            for line in text.splitlines():
                if line.strip() and not line.startswith("#"):
                    lines.append(line if re.match(r"import\s", line) else os.path.join(path, line))
        for file in matching(path, "_*.py"):
            if redirected(read(file)) != read(file):
                write(os.path.join(own, os.path.basename(file)), redirected(read(file)))
    write(os.path.join(own, INHERITED), "\n".join(lines) + "\n")


def inherit_programs(folder):
    """Each program gets a launcher, so that `pip` installs into the new virtualenv and `pytest` sees what was installed."""
    own = os.path.join(folder, "bin")
    programs = os.path.join(sys.prefix, "bin")
    search = os.pathsep.join([programs, os.environ.get("PATH", "")])
    for package in metadata.distributions(path=USER_SITES):
        for entry in package.entry_points:
            if entry.group != "console_scripts" or entry.name in MANAGERS:
                continue
            if not os.path.exists(os.path.join(own, entry.name)) and shutil.which(entry.name, path=search):
                write_launcher(folder, entry.name, entry.value)
    # A program such as ruff has no entry point. A link would let an installer write through to the user's file.
    for program in matching(programs, "*") if IN_VIRTUALENV else []:
        path = os.path.join(own, os.path.basename(program))
        is_program = os.path.isfile(program) and os.access(program, os.X_OK) and not program.endswith(".py")
        if is_program and not os.path.lexists(path) and os.path.basename(program) not in MANAGERS:
            write(path, '#!/bin/sh\nexec %s "$@"\n' % shlex.quote(program), 0o755)


def create(folder, checkout, work):
    venv.EnvBuilder(symlinks=True).create(folder)
    write(os.path.join(folder, ".gitignore"), "*\n")
    inherit_packages(folder, checkout, work)
    inherit_programs(folder)


if __name__ == "__main__":
    create(*sys.argv[1:])
