"""Gives a worktree its Python environment. The user's own interpreter runs this in the project's folder.

The arguments are the user's checkout, the worktree, and the JSON form of `Installation` in ../setup.ts.
"""

import json
import os
import re
import shutil
import subprocess
import sys

import environment
from environment import INHERITED, USER_SITES, read, site_of, write
from installer import fail, pip_install, provide_pip, run, say
from project import Project
from requirements import Changes, applying, installed, is_met, may_be_left_out, name_of, parse
from uv_launcher import remove_uv_launcher, write_uv_launcher

CHECKOUT, WORK, PLAN = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
CHANGES = Changes(PLAN["manifests"], CHECKOUT, WORK)
VENV = os.path.abspath(".venv" if PLAN["manager"] else PLAN["folderName"])
# This file marks a virtualenv that the package manager could not fill.
WITHOUT_MANAGER = os.path.join(VENV, "ralph-offline")
DECLARED = os.path.join(VENV, "ralph-declared")


def restart_with(python, **changes):
    plan = json.dumps({**PLAN, **changes, "restarted": True})
    os.execv(python, [python, "-I", "-B", sys.argv[0], CHECKOUT, WORK, plan])


def discard_outdated_environment():
    """No installer removes a package that the project has stopped declaring, and tests must not find that package."""
    projects = [one for project in PLAN["projects"] for one in project["requires"] or []]
    names = {name_of(one) for one in PLAN["requirements"] + PLAN["optional"] + PLAN["listed"] + projects}
    is_broken = os.path.isdir(VENV) and not os.path.exists(os.path.join(VENV, "bin/python"))
    if os.path.exists(DECLARED) and (is_broken or not names.issuperset(read(DECLARED).split())):
        shutil.rmtree(VENV)
    return names


def choose_interpreter():
    """The system's `python3` may be older than the project allows, while a newer one is installed beside it."""
    allowed = parse("python" + PLAN["requiresPython"])
    current = "%d.%d.%d" % sys.version_info[:3]
    if not allowed or environment.IN_VIRTUALENV or PLAN.get("restarted") or allowed.specifier.contains(current):
        return
    for minor in range(20, 7, -1):
        python = shutil.which("python3.%d" % minor)
        if python and allowed.specifier.contains("3.%d.99" % minor):
            # A version manager has a stand-in for each version, including those that are not selected.
            if subprocess.run([python, "-I", "-c", ""], capture_output=True).returncode == 0:
                restart_with(python)


def install_projects(offline):
    """Installs the repository's own packages.

    Returns the other packages that are wanted, those that requirements files list, and a function that tells whether
    the tests can run without one of them.
    """
    inherited = read(os.path.join(site_of(VENV) or VENV, INHERITED)).splitlines()
    # The user has changed their environment since an earlier set-up.
    if inherited and not set(USER_SITES).issubset(inherited):
        shutil.rmtree(VENV)
    if not site_of(VENV):
        environment.create(VENV, CHECKOUT, WORK)
    provide_pip(VENV)
    projects = [Project(one, VENV, CHECKOUT, WORK) for one in PLAN["projects"]]
    for project in projects:
        project.install(CHANGES, offline)
    by_name = {project.name(): project for project in projects if project.name()}

    def expanded(texts, seen):
        for text in texts:
            project = by_name.get(name_of(text))
            if not project:
                yield text
            elif text not in seen:
                extras = parse(text).extras if parse(text) else []
                yield from expanded(project.requirements(extras), {*seen, text})

    def wanted(extras_key, texts):
        own = [one for project in projects for one in project.requirements(project.described[extras_key])]
        return list(dict.fromkeys(expanded(own + applying(texts, []), set())))

    needed = wanted("extras", PLAN["requirements"])
    optional = [one for one in wanted("optionalExtras", PLAN["optional"]) if one not in needed and one not in PLAN["listed"]]
    listed = list(expanded(applying(PLAN["listed"], []), set()))
    always = list(expanded([one for project in projects for one in project.requirements([])], set()))
    for_development = [one for one in needed if one not in always + listed]
    return needed + optional, listed, lambda one: may_be_left_out(one, sites(), CHANGES, optional, for_development)


def sites():
    return [site_of(VENV), *(USER_SITES if os.path.exists(os.path.join(site_of(VENV), INHERITED)) else [])]


def unmet(texts):
    # The version of an installed package does not show which URL it came from.
    return [one for one in texts if not is_met(one, sites()) or ("://" in one and CHANGES.mention(one))]


def install_with_pip():
    choose_interpreter()
    wanted, listed, is_dispensable = install_projects(offline=False)
    missing = unmet(wanted + listed)
    if not missing:
        return say("Every requirement is already installed.")
    files = [word for path in PLAN["files"] for word in ("-r", path)]
    # A file with hashes allows no other requirement in the same command.
    steps = [files] if unmet(listed) else []
    steps += [PLAN["indexOptions"] + wanted] if unmet(wanted) else []
    failure = next((result for result in (pip_install(VENV, step) for step in steps) if not result.ok), None)
    if not failure:
        return None
    if CHANGES.exist() and not failure.unavailable:
        fail("Cannot install the project's requirements.")

    # pip installs all or nothing, so the packages that the tests need are now installed without the others.
    missing = unmet(missing)
    needed = [one for one in missing if not is_dispensable(one)]
    if needed and (needed == missing or not pip_install(VENV, PLAN["indexOptions"] + needed, retries=0).ok):
        fail("Cannot install the project's requirements. Not installed: %s." % ", ".join(unmet(needed)[:10]))
    if not failure.offline or re.search(r"^\s*(?:Processing|Downloading|Using cached) ", failure.output, re.M):
        for one in unmet(missing):
            pip_install(VENV, PLAN["indexOptions"] + [one], retries=0)
    if unmet(missing):
        say("Continuing without %s." % ", ".join(unmet(missing)))
    return None


def poetry_interpreter():
    """Poetry keeps the environment of the user's checkout in its cache."""
    folder = os.path.join(CHECKOUT, os.path.relpath(os.getcwd(), os.path.realpath(WORK)))
    env = {name: value for name, value in os.environ.items() if name != "POETRY_VIRTUALENVS_IN_PROJECT"}
    ask = ["poetry", "env", "info", "--executable"]
    answer = subprocess.run(ask, cwd=folder, env=env, capture_output=True, text=True) if os.path.isdir(folder) else None
    return answer.stdout.strip() if answer and os.path.isfile(answer.stdout.strip()) else None


def use_installed_packages():
    """The package manager cannot download anything, but the user's own environment may have all that is needed."""
    program = PLAN["manager"]["argv"][0]
    shutil.rmtree(VENV, ignore_errors=True)
    if program == "poetry" and not environment.IN_VIRTUALENV and not PLAN.get("restarted"):
        python = poetry_interpreter()
        if python:
            restart_with(python, offline=True)
    wanted, listed, is_dispensable = install_projects(offline=True)
    write(WITHOUT_MANAGER, "")
    # Poetry's own syntax for versions is not read, so an installed package may not be what a task has asked for.
    doubtful = [one for one in wanted + listed if one == name_of(one) and program == "poetry" and CHANGES.mention(one)]
    needed = [one for one in unmet(wanted + listed) + doubtful if not is_dispensable(one)]
    if needed:
        fail("%s cannot download packages, and your own environment does not have %s." % (program, ", ".join(needed[:10])))
    say("%s cannot download packages, so the worktree uses those of %s." % (program, sys.prefix))


def uv_rebuild_options():
    """uv keeps an editable install, even if the files that its build wrote into the worktree have been deleted."""
    options = []
    for project in PLAN["projects"]:
        version_file = os.path.join(WORK, project["folder"], project["versionFile"])
        if project["name"] and project["builds"] and (project["compiles"] or not os.path.exists(version_file)):
            options += ["--reinstall-package", project["name"]]
    return options


def install_with_manager():
    argv, lockfile = PLAN["manager"]["argv"], PLAN["manager"]["lockfile"]
    if os.path.exists(WITHOUT_MANAGER):
        shutil.rmtree(VENV)
    is_tracked = subprocess.run(["git", "ls-files", "--", lockfile], capture_output=True).stdout
    # An earlier set-up wrote this lockfile, and a task may have changed the dependencies since then.
    result = run([argv[0], "lock"]) if os.path.exists(lockfile) and not is_tracked else None
    if not result or result.ok:
        result = run(argv + (uv_rebuild_options() if argv[0] == "uv" else []))
    # Poetry has then installed the dependencies of an application that is not a package.
    if not result.ok and "No file/folder found for package" not in result.output:
        if not result.unavailable:
            fail("`%s` failed." % " ".join(argv))
        return use_installed_packages()
    if "pytest" in PLAN["optional"] and site_of(VENV) and not installed("pytest", sites()):
        say("The project does not declare pytest, so it is added.")
        if not pip_install(VENV, ["pytest"]).ok and installed("pytest", USER_SITES):
            return use_installed_packages()
    return None


def link_other_names():
    """A Makefile or a task's check may name the virtualenv by the folder that it has in the user's checkout."""
    in_checkout = os.path.basename(sys.prefix) if sys.prefix.startswith(CHECKOUT + "/") else ""
    for name in {".venv", PLAN["folderName"], in_checkout} & {".venv", "venv", "env"}:
        if not os.path.lexists(name):
            os.symlink(os.path.basename(VENV), name)


def protect_uv_lockfile():
    pyprojects = [path for path in PLAN["manifests"] if path.endswith("pyproject.toml")]
    paths = [os.path.join(WORK, path) for path in pyprojects]
    if os.path.exists(WITHOUT_MANAGER):
        write_uv_launcher(VENV, paths, "UV_NO_SYNC")
    elif os.path.exists("uv.lock") and not Changes(pyprojects, CHECKOUT, WORK).exist():
        write_uv_launcher(VENV, paths, "UV_FROZEN")


def main():
    remove_uv_launcher(VENV)
    names = discard_outdated_environment()
    if PLAN.get("offline"):
        use_installed_packages()
    elif PLAN["manager"] and shutil.which(PLAN["manager"]["argv"][0]):
        install_with_manager()
    elif PLAN["manager"] and PLAN["manager"]["missing"]:
        fail("%s is not on PATH." % PLAN["manager"]["argv"][0], PLAN["manager"]["missing"])
    else:
        install_with_pip()
    if site_of(VENV):
        write(os.path.join(VENV, ".gitignore"), "*\n")
        write(DECLARED, "\n".join(sorted(names)))
        link_other_names()
        if PLAN["manager"] and PLAN["manager"]["argv"][0] == "uv" and shutil.which("uv"):
            protect_uv_lockfile()


main()
