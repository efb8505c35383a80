import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { delimiter, join } from 'node:path';
import { makeFolder, packageFile, replaceFile } from '../files.ts';
import { findProgram } from '../process/programs.ts';

/** The programs that reporters/wrapper.sh runs: `go`, `cargo`, and the usual ways to start a Python test runner. */
const WRAPPED = ['go', 'cargo', 'python', 'python3', 'pytest', 'coverage', 'uv', 'poetry', 'pipenv', 'pdm'];

/** Where each folder of reporters/ is copied. Coverage tools and stack traces leave out node_modules. */
const FOLDERS = { node: 'node_modules', python: 'python' };

function rubyVariables(folder: string, { RUBYOPT, RUBYLIB }: NodeJS.ProcessEnv): Record<string, string> {
  const requiring = (file: string): string => [RUBYOPT, `-r${file}`].filter(Boolean).join(' ');
  // RUBYOPT cannot hold a path with a space. RUBYLIB is the second choice, because a command may replace it.
  if (!/\s/.test(folder)) return { RUBYOPT: requiring(join(folder, 'ralph_reporter.rb')) };
  return { RUBYOPT: requiring('ralph_reporter'), RUBYLIB: [RUBYLIB, folder].filter(Boolean).join(delimiter) };
}

function phpVariables(folder: string, { PHP_INI_SCAN_DIR = '' }: NodeJS.ProcessEnv): Record<string, string> {
  const settings = join(folder, 'ralph.ini');
  if (!existsSync(settings)) replaceFile(settings, `auto_prepend_file="${join(folder, 'prepend.php')}"\n`);
  // An empty entry stands for PHP's own folder of settings.
  return { PHP_INI_SCAN_DIR: PHP_INI_SCAN_DIR + delimiter + folder };
}

/**
 * Asks the reporters to keep their runners from running these files of a worktree. Not every reporter can. With
 * `onlyIfIsolated`, a runner whose test files share one process runs them all.
 */
export function leaveOutTestFiles(
  reportsDir: string,
  worktree: string,
  files: readonly string[],
  onlyIfIsolated = false,
): void {
  const [list, condition] = [join(reportsDir, 'left-out'), join(reportsDir, 'only-if-isolated')];
  if (onlyIfIsolated) replaceFile(condition, '');
  else rmSync(condition, { force: true });
  if (files.length === 0) rmSync(list, { force: true });
  else replaceFile(list, files.map((file) => join(realpathSync(worktree), file)).join('\n'));
}

/**
 * Copies the reporters into `reportsDir`, and returns the variables that make a check's test runners load
 * them. Each reporter removes its own additions before a test runs.
 */
export function prepareReporters(reportsDir: string, env: NodeJS.ProcessEnv): Record<string, string> {
  const folder = realpathSync(reportsDir);
  const shipped = packageFile('dist/reporters');
  // A running check may be reading the files that an earlier call made.
  const copy = (from: string, to: string): void => {
    if (!existsSync(join(folder, to))) replaceFile(join(folder, to), readFileSync(join(shipped, from)));
  };
  const [hasRuby, hasPhp, hasDotnet] = ['ruby', 'php', 'dotnet'].map((name) => !!findProgram(name, env));
  for (const [from, to] of Object.entries({
    ...FOLDERS,
    ...(hasRuby && { ruby: 'ruby' }),
    ...(hasPhp && { php: 'php' }),
  }))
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
    ...(hasRuby && rubyVariables(join(folder, 'ruby'), env)),
    ...(hasPhp && phpVariables(join(folder, 'php'), env)),
    // In a coding agent's shell, `bun test` does not print the tests that pass.
    ...((env.CLAUDECODE || env.REPL_ID || env.AGENT === '1') && findProgram('bun', env) && { AGENT: '0' }),
    // MSBuild reads a variable as a property. This one makes `dotnet test` write a TRX file for each project.
    ...(hasDotnet && { VSTestLogger: env.VSTestLogger ?? 'trx' }),
  };
}
