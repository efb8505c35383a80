"""Installs one of the repository's own packages in editable mode, without a download where that is possible."""

import json
import os
import pathlib
import re
import shutil
from importlib import metadata

from environment import USER_SITES, read, site_of, write, write_launcher
from installer import fail, pip_install, say
from requirements import applying, installed, is_met, normalized

# What build backends say about an application that names a backend, but was never meant to be built.
NOT_A_PACKAGE = re.compile(r"Multiple top-level|Unable to determine which files|No file/folder found|Expected a Python module")
PACKAGING = re.compile(r"(?:name|packages|py.modules|where|include|build-backend) *=|\[(?:build|tool\.(?:setuptools|hatch))")


def install_from(folder, sites):
    """The package in these site-packages folders that was installed from a folder, and whether it is editable."""
    for package in metadata.distributions(path=sites):
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        if origin.get("url") == pathlib.Path(folder).as_uri():
            return package, origin.get("dir_info", {}).get("editable", False)
    return None, False


class Project:
    def __init__(self, described, environment, checkout, work):
        self.described = described
        self.environment = environment
        self.folder = os.path.normpath(os.path.join(work, described["folder"]))
        self.in_checkout = os.path.normpath(os.path.join(checkout, described["folder"]))
        self.own_site = site_of(environment)
        self.sites = [self.own_site, *USER_SITES]

    def package(self):
        return install_from(self.folder, [self.own_site])[0] or install_from(self.in_checkout, USER_SITES)[0]

    def name(self):
        package = self.package()
        return normalized(self.described["name"] or (package.metadata["Name"] if package else ""))

    def requirements(self, extras):
        declared, package = self.described["requires"], self.package()
        return applying(declared if declared is not None else (package and package.requires) or [], extras)

    def install(self, changes, offline):
        changed = changes.exist(self.described["folder"])
        if not self.described["builds"]:
            return self.link() if self.described["name"] else None
        if install_from(self.in_checkout, USER_SITES)[1] and not changed and not self.described["compiles"]:
            say("Using your environment's editable install of %s, redirected to the worktree." % self.name())
            return self.provide_version_file()

        arguments = ["--no-deps", "-e", self.folder]
        backend = applying(self.described["buildRequires"], [])
        result = None
        if all(is_met(one, self.sites) for one in backend):
            result = pip_install(self.environment, ["--no-build-isolation", *arguments])
        if not (result and result.ok) and not offline:
            result = pip_install(self.environment, arguments, retries=1)
        if result and result.ok:
            return None
        is_unavailable = not result or result.unavailable or offline
        is_application = bool(result and NOT_A_PACKAGE.search(result.output)) and not changes.match(PACKAGING)
        if changed and (not (is_unavailable or is_application) or any(changes.mention(one) for one in backend)):
            fail("Cannot install the package in %s." % (self.described["folder"] or "the project's folder"))
        say("The package cannot be built here, so its source folder is put on Python's path instead.")
        self.link()
        return self.provide_version_file()

    def link(self):
        """Writes what an editable install would write: the source's path, the metadata and the programs."""
        described, name = self.described, self.name() or normalized(os.path.basename(self.in_checkout))
        known = installed(name, USER_SITES)
        version = described["version"] or (known.version if known else "0.0.0")
        stem = name.replace("-", "_")
        source = os.path.join(self.folder, "src")
        is_root = os.path.isdir(source) and not os.path.exists(os.path.join(source, "__init__.py"))
        write(os.path.join(self.own_site, "_%s.pth" % stem), (source if is_root else self.folder) + "\n")

        requires = described["requires"] if described["requires"] is not None else (known and known.requires) or []
        fields = ["Metadata-Version: 2.1", "Name: " + name, "Version: " + version]
        fields += ["Requires-Dist: " + one for one in requires]
        groups = described["entryPoints"]
        sections = ["[%s]\n%s" % (group, "".join("%s = %s\n" % one for one in groups[group].items())) for group in groups]
        info = "%s-%s.dist-info" % (stem, version.replace("-", "_"))
        files = {
            "METADATA": "\n".join(fields) + "\n",
            "entry_points.txt": "\n".join(sections) or (known and known.read_text("entry_points.txt")) or "",
            "direct_url.json": json.dumps({"url": pathlib.Path(self.folder).as_uri(), "dir_info": {"editable": True}}),
        }
        record = ["_%s.pth" % stem, *("%s/%s" % (info, file) for file in [*files, "RECORD"])]
        for earlier in pathlib.Path(self.own_site).glob(stem + "-*.dist-info"):
            shutil.rmtree(earlier)
        for file, text in {**files, "RECORD": "".join(path + ",,\n" for path in record)}.items():
            write(os.path.join(self.own_site, info, file), text)
        for program, entry_point in groups.get("console_scripts", {}).items():
            write_launcher(self.environment, program, entry_point)

    def provide_version_file(self):
        """setuptools-scm and hatch-vcs write this module during a build, and git ignores it."""
        path = self.described["versionFile"]
        if not path or os.path.exists(os.path.join(self.folder, path)):
            return
        made_up = "__version__ = version = '0.0.0'\n__version_tuple__ = version_tuple = (0, 0, 0)\n"
        write(os.path.join(self.folder, path), read(os.path.join(self.in_checkout, path)) or made_up)
