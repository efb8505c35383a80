import { existsSync, mkdirSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { execa } from 'execa';
import { messageOf, UserError } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import { findProgram } from '../../workspace/process/programs.ts';
import { withLock } from '../supervisor/lock.ts';
import { downloadRelease, RELEASE, type Release } from './release.ts';

const INSTALL_TIMEOUT_MS = 15 * 60_000;
const HOW_TO_INSTALL =
  'Install the Temporal CLI (`brew install temporal`, or see https://docs.temporal.io/cli), and put it on PATH or in RALPH_TEMPORAL_BIN.';

function cachePath(env: NodeJS.ProcessEnv, { version }: Release): string {
  const caches =
    env.XDG_CACHE_HOME ||
    join(env.HOME || homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache');
  return join(caches, 'ralph', `temporal-${version}`);
}

/** The path of the Temporal CLI, if it is already on this machine. */
export function findTemporal(env: NodeJS.ProcessEnv = process.env, release = RELEASE): string | undefined {
  const named = env.RALPH_TEMPORAL_BIN;
  if (!named) return findProgram('temporal', env) ?? findProgram(cachePath(env, release), env);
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
  const found = findTemporal(env, release);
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
