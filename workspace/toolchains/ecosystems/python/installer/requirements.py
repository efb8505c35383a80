"""Compares the project's requirements with what is installed, and with what the user's checkout declares."""

import importlib
import os
import re
import subprocess
import sys
from importlib import metadata

from environment import read
from installer import bundled_pip

# The tests run without these, so set-up does not fail if one of them cannot be installed.
TOOLS = re.compile(
    r"(?:pre-commit|prek|tox|nox|sphinx|mkdocs|mkdocstrings|myst|furo|twine|build|wheel|pip|setuptools|hatch|uv|ruff"
    r"|black|isort|flake8|pylint|mypy|pyright|basedpyright|ty|types|bandit|codespell|ipython|ipdb|jupyter|coverage"
    r"|coveralls|codecov|towncrier|bump2version|bumpversion|commitizen|pycodestyle|pydocstyle|pyflakes|autopep8|yapf"
    r"|pytest-(?:cov|xdist|sugar|timeout|randomly|codspeed|watch|html))(?:-.*)?|.*-stubs"
)


def load_parser():
    sys.path.append(bundled_pip() or "/nonexistent")
    try:
        for module in ("packaging.requirements", "pip._vendor.packaging.requirements"):
            try:
                return importlib.import_module(module).Requirement
            except ImportError:
                continue
        return None
    finally:
        sys.path.pop()


Requirement = load_parser()


def normalized(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def name_of(text):
    """The package that a requirement names. A plain URL or path names none."""
    match = re.search(r"[#&]egg=([\w.-]+)", text) or re.match(r"(\w[\w.-]*)\s*(?:$|[\[(<>=!~;@])", text)
    return normalized(match.group(1)) if match else ""


def parse(text):
    try:
        return Requirement(text) if Requirement else None
    except ValueError:
        return None


def applying(texts, extras):
    """The requirements that apply to this interpreter and these extras, without their markers."""
    found = []
    for text in texts:
        parsed = parse(text)
        if not parsed:
            extra = re.search(r"extra *== *['\"]([^'\"]+)", text)
            if not extra or extra.group(1) in extras:
                found.append(text if Requirement else text.split(";")[0])
        elif not parsed.marker or any(parsed.marker.evaluate({"extra": extra}) for extra in ["", *extras]):
            parsed.marker = None
            found.append(str(parsed))
    return found


def installed(name, sites):
    return next(iter(metadata.distributions(name=name, path=sites)), None) if name else None


def is_met(text, sites, depth=0):
    package, parsed = installed(name_of(text), sites), parse(text)
    if not package or not parsed:
        # Only pip can say what is wrong with a line that cannot be parsed.
        return bool(package) and (not Requirement or "egg=" in text)
    if parsed.specifier and not parsed.specifier.contains(package.version, prereleases=True):
        return False
    needed = applying(package.requires or [], parsed.extras) if parsed.extras and depth < 3 else []
    return all(is_met(one, sites, depth + 1) for one in needed)


class Changes:
    """The lines of the project's manifests that the user's checkout does not have. A task wrote them."""

    def __init__(self, paths, checkout, work):
        self.lines = {}
        for path in paths:
            known = {line.strip() for line in read(os.path.join(checkout, path)).splitlines()}
            lines = [line.strip() for line in read(os.path.join(work, path)).splitlines()]
            self.lines[path] = [line for line in lines if line and line not in known]

    def exist(self, folder=None):
        return any(lines for path, lines in self.lines.items() if folder in (None, os.path.dirname(path)))

    def match(self, pattern):
        return any(pattern.match(line) for lines in self.lines.values() for line in lines)

    def mention(self, text):
        pattern = r"(?<![a-z0-9-])%s(?![a-z0-9-])" % re.escape(name_of(text) or normalized(text))
        return any(re.search(pattern, normalized(line)) for lines in self.lines.values() for line in lines)


def is_used_by_code(text):
    """Whether a requirement is pytest or its plugin, or has a module that the project imports outside its docs."""
    name = name_of(text)
    if not name or "pytest" in name:
        return True
    # A module is usually named after a word of its package's name, as `dateutil` is, or `yaml` after PyYAML.
    words = {one for word in name.split("-") for one in (word, word[2:] if word.startswith("py") else word) if one}
    modules = "|".join([name.replace("-", "_?"), *sorted(words)])
    pattern = "^[[:space:]]*(from|import) +(%s)([^[:alnum:]_]|$)" % modules
    search = ["git", "grep", "--quiet", "--ignore-case", "--extended-regexp", pattern, "--", "*.py", ":!docs", ":!doc"]
    return subprocess.run(search, capture_output=True).returncode != 1


def may_be_left_out(text, sites, changes, optional, for_development):
    """Whether the tests can run although a requirement is not met. What a task has asked for must always be met."""
    name = name_of(text)
    if changes.mention(text):
        return False
    if text in optional or TOOLS.fullmatch(name) or installed(name, sites):
        return True
    return text in for_development and not is_used_by_code(text)
