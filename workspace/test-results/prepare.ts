import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
} from 'node:fs';
import { delimiter, join } from 'node:path';
import { makeFolder, packageFile, replaceFile } from '../files.ts';
import { findProgram } from '../process/programs.ts';

/** The programs that reporters/wrapper.sh runs: `go`, `cargo`, and the usual ways to start a Python test runner. */
const WRAPPED = ['go', 'cargo', 'python', 'python3', 'pytest', 'coverage', 'uv', 'poetry', 'pipenv', 'pdm'];

/** Where each folder of reporters/ is copied. Coverage tools and stack traces leave out node_modules. */
const FOLDERS = { node: 'node_modules', python: 'python' };

/**
 * Copies the reporters into `reportsDir`, and returns the variables that make a check's test runners load
 * them. The reporters remove exactly these additions before a test runs.
 */
export function prepareReporters(reportsDir: string, env: NodeJS.ProcessEnv): Record<string, string> {
  const folder = realpathSync(reportsDir);
  const shipped = packageFile('dist/reporters');
  // A running check may be reading the files that an earlier call made.
  const copy = (from: string, to: string): void => {
    if (!existsSync(join(folder, to))) replaceFile(join(folder, to), readFileSync(join(shipped, from)));
  };
  for (const [from, to] of Object.entries(FOLDERS))
    for (const file of readdirSync(join(shipped, from))) copy(join(from, file), join(to, file));
  for (const program of WRAPPED.filter((name) => findProgram(name, env))) {
    copy('wrapper.sh', join('bin', program));
    chmodSync(join(folder, 'bin', program), 0o700);
  }
  const node = join(folder, 'node_modules/node');
  if (!lstatSync(node, { throwIfNoEntry: false })) symlinkSync(process.execPath, node);
  makeFolder(join(folder, 'results'));

  const preload = `--require=${JSON.stringify(join(folder, 'node_modules/preload.cjs'))}`;
  return {
    NODE_OPTIONS: [env.NODE_OPTIONS, preload].filter(Boolean).join(' '),
    // Both folders come first, but defer to the entries after them.
    PYTHONPATH: [join(folder, 'python'), env.PYTHONPATH].filter(Boolean).join(delimiter),
    ...(env.PATH ? { PATH: join(folder, 'bin') + delimiter + env.PATH } : {}),
  };
}
