// Finds the Python environments in which the project is installed from the user's checkout.
import { spawnSync } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync, readSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { entriesOf, realPath } from '../../paths.ts';
import { childEnvironment } from '../../process/environment.ts';
import { findProgram } from '../../process/programs.ts';
import { cached } from './checkout.ts';
import { projectPathOf } from './links.ts';

export interface PythonInstall {
  /** The site-packages folder. */
  site: string;
  /** The file in `site` that records the install. */
  record: string;
  /** The installed folder, relative to the checkout. */
  folder: string;
  /** False for a plain `pip install .`, which copies the code. */
  editable: boolean;
}

const directUrlSchema = z.object({
  url: z.string().startsWith('file://'),
  dir_info: z.object({ editable: z.boolean().default(false) }),
});

function installsIn(checkout: string, site: string): PythonInstall[] {
  return entriesOf(site).flatMap(({ name }) => {
    const record = join(site, name);
    const install = (path: string, editable: boolean): PythonInstall[] => {
      const folder = projectPathOf(checkout, resolve(site, path));
      return folder === undefined ? [] : [{ site, record, folder, editable }];
    };
    try {
      if (name.endsWith('.pth'))
        return readFileSync(record, 'utf8')
          .split(/\r?\n/)
          .flatMap((line) => (/^(?:#|import\s|\s*$)/.test(line) ? [] : install(line.trim(), true)));
      if (!name.endsWith('.dist-info')) return [];
      const origin = directUrlSchema.parse(JSON.parse(readFileSync(join(record, 'direct_url.json'), 'utf8')));
      return install(fileURLToPath(origin.url), origin.dir_info.editable);
    } catch {
      // Most packages come from a registry, and so have no direct_url.json.
      return [];
    }
  });
}

function sitesBeside(bin: string): string[] {
  const lib = join(bin, '../lib');
  return entriesOf(lib)
    .filter(({ name }) => /^(?:python|pypy)/.test(name))
    .flatMap(({ name }) => ['site-packages', 'dist-packages'].map((site) => join(lib, name, site)));
}

/** The installs in the environment whose programs are in `bin`. */
export const installsBeside = (checkout: string, bin: string): PythonInstall[] =>
  sitesBeside(bin).flatMap((site) => installsIn(checkout, site));

const DESCRIBE =
  'import sys, site; print("\\n".join([sys.executable, site.getusersitepackages()] + site.getsitepackages()))';

/** Asks an interpreter, because a version manager such as pyenv hides where the interpreter is. */
function describeInterpreter(
  checkout: string,
  program: string,
): { bin: string; sites: string[] } | undefined {
  // This runs outside the sandbox. With -I and -S, Python loads none of the project's code.
  const options = {
    cwd: checkout,
    env: childEnvironment(checkout),
    timeout: 20_000,
    encoding: 'utf8',
  } as const;
  const { status, stdout } = spawnSync(program, ['-I', '-S', '-c', DESCRIBE], options);
  const [executable, ...sites] = status === 0 ? stdout.trim().split('\n') : [];
  return executable ? { bin: dirname(executable), sites } : undefined;
}

function startsPython(file: string): boolean {
  if (/\/(?:python|pypy)[\d.]*$/.test(file)) return true;
  try {
    const head = Buffer.alloc(512);
    const descriptor = openSync(file, 'r');
    try {
      readSync(descriptor, head);
    } finally {
      closeSync(descriptor);
    }
    // pip writes the second form if the interpreter's path is long or has a space.
    return /^#!(?:.*|\/bin\/sh\n'''exec' .*)(?:python|pypy)/.test(head.toString());
  } catch {
    return false;
  }
}

/** The installs that the programs on a PATH can import, and the paths of those programs. */
export const pythonOnPath = cached(
  (checkout: string, path: string): { installs: PythonInstall[]; programs: string[] } => {
    const folders = path.split(delimiter).filter((folder) => folder.startsWith('/'));
    const interpreters = ['python', 'python3']
      .flatMap((name) => findProgram(name, { PATH: folders.join(delimiter) }) ?? [])
      .filter((program) => projectPathOf(checkout, program) === undefined)
      .flatMap((program) => describeInterpreter(checkout, program) ?? []);
    const environments = [...interpreters, ...folders.map((bin) => ({ bin, sites: [] }))].map(
      ({ bin, sites }) => ({
        bin,
        sites: [...sitesBeside(bin), ...sites].filter((site) => existsSync(site)).map(realPath),
      }),
    );
    const installs = [...new Set(environments.flatMap(({ sites }) => sites))].flatMap((site) =>
      installsIn(checkout, site),
    );
    const bins = environments.flatMap(({ bin, sites }) =>
      installs.some(({ site }) => sites.includes(site)) ? bin : [],
    );
    const programs = [...new Set(bins)].flatMap((bin) =>
      entriesOf(bin).flatMap((entry) =>
        entry.isFile() || entry.isSymbolicLink() ? join(bin, entry.name) : [],
      ),
    );
    return { installs, programs: programs.filter(startsPython) };
  },
);
