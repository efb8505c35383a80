import { existsSync, mkdirSync, realpathSync, renameSync, rmSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { execa } from 'execa';
import { messageOf, UserError } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import { findProgram } from '../../workspace/process/programs.ts';
import { Home } from '../../workspace/store/home.ts';
import { withLock } from '../supervisor/lock.ts';
import { serverRecord } from '../supervisor/records.ts';
import { databaseFile } from './database.ts';
import { downloadRelease, RELEASE, type Release } from './release.ts';

const INSTALL_TIMEOUT_MS = 15 * 60_000;
const VERSION_TIMEOUT_MS = 20_000;
/** Earlier versions do not have every flag that ralph passes. */
const OLDEST_SERIES = '1.4';
const OLDEST_SERVER_SERIES = '1.28';
const HOW_TO_INSTALL = `Install the Temporal CLI ${OLDEST_SERIES} or later (\`brew install temporal\`, or see https://docs.temporal.io/cli), and set RALPH_TEMPORAL_BIN to its path.`;

function cachePath(env: NodeJS.ProcessEnv, { version }: Release): string {
  const caches =
    env.XDG_CACHE_HOME ||
    join(env.HOME || homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache');
  return join(caches, 'ralph', `temporal-${version}`);
}

/** The major and minor number of a version, such as "1.7". */
const seriesOf = (version: string): string => /\d+\.\d+(?=\.\d)/.exec(version)?.[0] ?? '';

/** Whether the home's database was last served by this program, and is newer than the program's file. */
function createdDatabase(program: string, home: Home): boolean {
  const createdAt = statSync(databaseFile(home), { throwIfNoEntry: false })?.birthtimeMs ?? 0;
  return serverRecord(home).read()?.binary === program && statSync(program).ctimeMs <= createdAt;
}

/**
 * Whether a `temporal` from PATH can run the server. Temporal does not migrate the database between minor versions,
 * so the program must be of the release's minor version, unless the program created the database.
 */
async function fits(program: string, env: NodeJS.ProcessEnv, release: Release): Promise<boolean> {
  const { stdout = '' } = await execa(program, ['--version'], {
    env,
    extendEnv: false,
    stdin: 'ignore',
    reject: false,
    timeout: VERSION_TIMEOUT_MS,
  });
  // conda-forge's build calls itself 0.0.0-DEV, so judge such a build by the server that it contains.
  const [, server] = /0\.0\.0-DEV \(Server (\S+)/.exec(stdout) ?? [];
  const series = seriesOf(server ?? stdout);
  if (series === seriesOf(server ? release.server : release.version)) return true;
  const hasFlags =
    series.localeCompare(server ? OLDEST_SERVER_SERIES : OLDEST_SERIES, 'en', { numeric: true }) >= 0;
  return hasFlags && createdDatabase(program, new Home(env));
}

/** The path of a Temporal CLI that ralph can use, if one is already on this machine. */
export async function findTemporal(
  env: NodeJS.ProcessEnv = process.env,
  release = RELEASE,
): Promise<string | undefined> {
  const named = env.RALPH_TEMPORAL_BIN;
  if (!named) {
    const onPath = findProgram('temporal', env);
    return onPath && (await fits(onPath, env, release)) ? onPath : findProgram(cachePath(env, release), env);
  }
  const found = findProgram(named, env);
  if (found) return found;
  throw new UserError(
    `RALPH_TEMPORAL_BIN is ${named}, which is not a program.`,
    'Correct it, or unset it to have ralph fetch one.',
  );
}

/** The path of the Temporal CLI. If this machine has none, it is downloaded into the user's cache. */
export async function obtainTemporal(
  say: (line: string) => void,
  env: NodeJS.ProcessEnv = process.env,
  release = RELEASE,
): Promise<string> {
  const found = await findTemporal(env, release);
  if (found) return found;
  const target = cachePath(env, release);
  await withLock(
    target,
    async () => existsSync(target) || fillCache(target, say, env, release),
    2 * INSTALL_TIMEOUT_MS,
  );
  return target;
}

async function fillCache(
  target: string,
  say: (line: string) => void,
  env: NodeJS.ProcessEnv,
  release: Release,
): Promise<void> {
  const conda = ['micromamba', 'mamba', 'conda'].map((name) => findProgram(name, env)).find(Boolean);
  const sources: [string, (folder: string) => Promise<string>][] = [];
  if (conda) sources.push([basename(conda), (folder) => installWithConda(conda, folder, say, env, release)]);
  sources.push(["Temporal's release", (folder) => downloadRelease(release, folder, say)]);

  const onPath = findProgram('temporal', env);
  if (onPath) say(`${onPath} is not used, because it is not version ${seriesOf(release.version)}.`);
  say(`Fetching the Temporal server ${release.version}, once, into ${dirname(target)}`);
  const scratch = `${target}.partial`;
  const failures: string[] = [];
  for (const [name, obtain] of sources) {
    rmSync(scratch, { recursive: true, force: true });
    mkdirSync(scratch);
    try {
      // The Temporal CLI is one self-contained file, so the rest of the download can be deleted.
      renameSync(realpathSync(await obtain(scratch)), target);
      return;
    } catch (error) {
      failures.push(`${name}: ${oneLine(messageOf(error), 300)}`);
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  }
  throw new UserError(['Cannot get the Temporal server.', ...failures].join('\n  '), HOW_TO_INSTALL);
}

async function installWithConda(
  conda: string,
  folder: string,
  say: (line: string) => void,
  env: NodeJS.ProcessEnv,
  { version }: Release,
): Promise<string> {
  say(`Installing temporalio-cli from conda-forge with ${basename(conda)}`);
  const prefix = join(folder, 'env');
  const args = [
    'create',
    '--yes',
    '--prefix',
    prefix,
    '--override-channels',
    '--channel',
    'conda-forge',
    `temporalio-cli=${version}`,
  ];
  const install = execa(conda, args, {
    env,
    extendEnv: false,
    stdin: 'ignore',
    reject: false,
    timeout: INSTALL_TIMEOUT_MS,
  });
  for await (const line of install)
    if (/^\s*(?:Linking|Transaction|Total download|Downloading)/.test(line)) say(`  ${oneLine(line)}`);
  const { failed, stderr } = await install;
  if (failed) throw new Error(stderr.trim().split('\n').at(-1) || 'it failed');
  return join(prefix, 'bin', 'temporal');
}
