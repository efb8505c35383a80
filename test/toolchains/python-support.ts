// A package index on disk, with tiny packages and a tiny build backend, so that no test needs the network.
import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram } from '../../workspace/process/programs.ts';
import { scratchFolder } from '../support/scratch.ts';
import { pythonPath } from '../support/toolchains.ts';

/** Makes an editable wheel of a project with a src layout. Like setuptools, it leaves an egg-info folder behind. */
const BACKEND = `
import os, tomllib, zipfile

def wheel(folder, name, version, files, fields=()):
    info, path = f"{name}-{version}.dist-info", f"{name}-{version}-py3-none-any.whl"
    files[info + "/METADATA"] = "\\n".join(["Metadata-Version: 2.1", "Name: " + name, "Version: " + version, *fields, ""])
    files[info + "/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[info + "/RECORD"] = "".join(file + ",,\\n" for file in [*files, info + "/RECORD"])
    os.makedirs(folder, exist_ok=True)
    with zipfile.ZipFile(os.path.join(folder, path), "w") as archive:
        for file, text in files.items():
            archive.writestr(file, text)
    return path

def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    project = tomllib.load(open("pyproject.toml", "rb"))["project"]
    os.makedirs("built.egg-info", exist_ok=True)
    open("built.egg-info/SOURCES.txt", "w").close()
    fields = ["Requires-Dist: " + one for one in project.get("dependencies", [])]
    for extra, names in project.get("optional-dependencies", {}).items():
        fields += ["Provides-Extra: " + extra, *(f'Requires-Dist: {one}; extra == "{extra}"' for one in names)]
    files = {project["name"] + ".pth": os.path.abspath("src") + "\\n"}
    return wheel(wheel_directory, project["name"], project.get("version", "7.0"), files, fields)
`;

const PUBLISH = `
import backend
for name in ["backend", "runtime", "helper", "added"]:
    file = backend.wheel(name, name, "1.0", {name + ".py": open("backend.py").read() if name == "backend" else ""})
    open(name + "/index.html", "w").write(f'<a href="{file}">{file}</a>')
`;

/** Nothing listens on this port, which is how an installer sees a machine without a network. */
export const UNREACHABLE = 'http://127.0.0.1:1/simple';

/** Returns the folder of an index with the packages `backend`, `runtime`, `helper` and `added`. */
export function packageIndex() {
  const folder = scratchFolder({ 'backend.py': BACKEND });
  execFileSync(pythonPath, ['-B', '-c', PUBLISH], { cwd: folder });
  return folder;
}

/** The variables of a user who has Python and these programs, and whose installers use only the index at `url`. */
export function userWith(url, ...programs) {
  const bin = join(scratchFolder(), 'bin');
  mkdirSync(bin);
  symlinkSync(pythonPath, join(bin, 'python3'));
  for (const name of ['node', ...programs]) symlinkSync(findProgram(name), join(bin, name));
  return {
    PATH: `${bin}:/usr/bin:/bin`,
    PIP_CONFIG_FILE: '/dev/null',
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
    PIP_INDEX_URL: url,
    UV_DEFAULT_INDEX: url,
    UV_HTTP_RETRIES: '0',
    UV_PYTHON_DOWNLOADS: 'never',
    PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1',
  };
}

export const BUILD_SYSTEM = '[build-system]\nrequires = ["backend"]\nbuild-backend = "backend"\n';

/** A package whose test needs the package to be installed, a dependency, and a dependency for tests. */
export const SOURCES = {
  'src/app/__init__.py':
    'import runtime\nfrom importlib.metadata import version\nVERSION = version("app")\nVALUE = 1\n',
  'src/other.py': '',
  'tests/test_app.py': `import unittest, app, helper, other
class AppTest(unittest.TestCase):
    def test_value(self):
        self.assertEqual(app.VALUE, 1)
`,
};

export const changedValue = { 'src/app/__init__.py': SOURCES['src/app/__init__.py'].replace('= 1', '= 2') };

/** A command that prints the names and contents of the files in a folder as a short hash. */
export const snapshotOf = (folder) =>
  `find '${folder}' -name __pycache__ -prune -o -type f -exec cksum {} + | sort | cksum`;
