import { BUILD_OUTPUT, INSTALLED_TOOLS } from './paths.ts';

export interface HookSettings {
  work: string;
  /** The repository's working trees. An environment may have been installed from any of them. */
  roots: readonly string[];
  /** The untracked paths of the user's checkout. */
  untracked: readonly string[];
  /** Each site-packages folder with a copy of the project, and the project's folder in the worktree. */
  copies: readonly [site: string, folder: string][];
}

/**
 * The source of a `sitecustomize` module. Python imports that module at start-up, after it has loaded the
 * editable installs. The source also has to run on old versions of Python.
 */
export function pythonHook({ work, roots, untracked, copies }: HookSettings): string {
  return `# -*- coding: utf-8 -*-
# Written by ralph. Makes Python import the project from this worktree instead of the user's checkout.
import os
import sys

WORK = ${JSON.stringify(work)}
ROOTS = sorted(${JSON.stringify(roots)}, key=len, reverse=True)
UNTRACKED = ${JSON.stringify(untracked)}
COPIES = ${JSON.stringify(copies)}
BUILD_OUTPUT = ${JSON.stringify(BUILD_OUTPUT.source)}
INSTALLED_TOOLS = ${JSON.stringify(INSTALLED_TOOLS.source)}
${SOURCE}`;
}

const SOURCE = `

def within(folder, path):
    return (path + "/").startswith(folder + "/")


def is_project_path(path):
    for folder in UNTRACKED:
        if within(folder, path):
            import re
            return bool(re.search(BUILD_OUTPUT, folder)) and not re.search(INSTALLED_TOOLS, path[len(folder):])
    return True


def redirect(path):
    if not path.startswith("/"):
        return path
    real = os.path.realpath(path)
    root = next((root for root in ROOTS if within(root, real)), None)
    prefixes = [os.path.realpath(prefix) for prefix in (sys.prefix, getattr(sys, "base_prefix", sys.prefix))]
    if root is None or within(WORK, real) or any(within(one, real) and within(root, one) for one in prefixes):
        return path
    relative = os.path.relpath(real, root)
    if "site-packages" in relative.split("/"):
        return path
    moved = os.path.normpath(os.path.join(WORK, relative))
    return moved if is_project_path(relative) or os.path.exists(moved) else path


def sources_of(entry):
    """setuptools' strict editable mode installs a folder of links. Returns the folders that they lead to."""
    if not os.path.basename(entry).startswith("__editable__.") or not os.path.isdir(entry):
        return [entry]
    sources = set()
    for folder, _, names in os.walk(entry):
        for link in [os.path.join(folder, name) for name in names]:
            suffix, target = link[len(entry):], os.path.realpath(link)
            if os.path.islink(link) and target.endswith(suffix):
                sources.add(target[: -len(suffix)])
    return sorted(sources) or [entry]


def redirect_table(table):
    for key, value in list(table.items()):
        if isinstance(value, str):
            table[key] = redirect(value)
        elif isinstance(value, (list, set)):
            table[key] = type(value)(redirect(item) if isinstance(item, str) else item for item in value)


def redirect_finders():
    """The import hooks of setuptools, editables and scikit-build-core keep their paths in dictionaries."""
    owners = [module for name, module in list(sys.modules.items()) if "editable" in name]
    owners += [finder for finder in sys.meta_path if "editable" in str(getattr(finder, "__module__", ""))]
    for owner in owners:
        for name, value in list(getattr(owner, "__dict__", {}).items()):
            if isinstance(value, dict) and not name.startswith("__"):
                redirect_table(value)


class MetadataFinder(object):
    """The develop command of setuptools keeps a package's version and entry points in an ignored folder of the checkout."""

    def __init__(self, folders):
        self.folders = folders

    def find_spec(self, *arguments):
        return None

    find_module = find_spec

    def find_distributions(self, context=None):
        from importlib import metadata
        name = getattr(context, "name", None)
        context = metadata.DistributionFinder.Context(name=name, path=self.folders)
        return metadata.MetadataPathFinder().find_distributions(context)


def redirect_path():
    own = os.path.realpath(os.path.dirname(__file__))
    entries, replaced = [], []
    for entry in sys.path:
        real = os.path.realpath(entry)
        for site, folder in COPIES:
            if site == real:
                source = os.path.join(folder, "src")
                entries += [source, folder] if os.path.isdir(source) else [folder]
        for source in sources_of(entry) if real != own else []:
            entries.append(redirect(source))
            if entries[-1] != source:
                replaced.append(source)
    sys.path[:] = entries
    if replaced and sys.version_info >= (3, 8):
        sys.meta_path.append(MetadataFinder(replaced))


def import_next_sitecustomize():
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


redirect_finders()
redirect_path()
import_next_sitecustomize()
`;
