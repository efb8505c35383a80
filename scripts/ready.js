// Installs and builds whatever is missing or stale, so that a fresh clone needs no other command.
import { execFileSync } from 'node:child_process';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const SOURCES = ['domain', 'workflows', 'workspace', 'activities', 'worker', 'client', 'scripts', 'demo'];

const modified = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
// Send progress to stderr, because `npm pack --json` uses stdout for its result.
const run = (file, args) => execFileSync(file, args, { cwd: root, stdio: ['ignore', 2, 2] });

/**
 * To install from a git URL, npm runs `npm install` in a temporary clone. With --global that inner install is
 * global too. It deletes the dependencies that npm has just unpacked, and leaves a link to the clone in their
 * place. This removes the link, and has npm pack this machine's dependencies with the clone.
 */
function repairGlobalGitInstall() {
  const {
    _PACOTE_NO_PREPARE_: fromGit,
    npm_config_global: global,
    npm_config_global_prefix: prefix,
  } = process.env;
  const link = join(prefix ?? '', 'lib/node_modules/ralph');
  if (!fromGit || global !== 'true' || !lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  if (realpathSync(link) !== realpathSync(root)) return;
  unlinkSync(link);
  mkdirSync(link);
  const file = join(root, 'package.json');
  const manifest = JSON.parse(readFileSync(file, 'utf8'));
  manifest.bundleDependencies = Object.keys(manifest.dependencies);
  writeFileSync(file, JSON.stringify(manifest, null, 2));
}

repairGlobalGitInstall();

const justInstalled = process.env.npm_lifecycle_event === 'prepare';
const stale =
  !justInstalled && modified('package-lock.json') > modified('node_modules/.package-lock.json') + 2000;
if (stale || !existsSync(join(root, 'node_modules/esbuild'))) {
  // A global install from a git URL passes on its own npm settings, which would omit the build tools, so
  // override them.
  run('npm', ['ci', '--global=false', '--prefix', root, '--include=dev', '--ignore-scripts']);
}

const inputs = SOURCES.flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true }).map((file) => join(folder, file)),
);
const built = modified('dist/manifest.json');
if (['package-lock.json', ...inputs].some((file) => modified(file) > built)) {
  run(process.execPath, ['scripts/build.js']);
}
