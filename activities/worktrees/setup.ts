import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { detectSetup, type ProjectFiles, type Setup } from '../../workspace/config/toolchain.ts';
import { readIfPresent } from '../../workspace/files.ts';
import { type ArtifactLocation, type CommandFailure, runCommand } from '../checks/project-command.ts';
import type { Job, SlotContext } from '../context.ts';
import { listIgnored } from './ignored-files.ts';
import { noteInstalled } from './installed.ts';

const SUBMODULES = 'git submodule update --init --recursive --force';

interface SetupCommand extends Pick<Setup, 'command' | 'folder' | 'produces'> {
  /** A hash of the command's inputs. The command runs again when the hash changes. */
  digest(): string;
}

async function setupsOf({ slot, run: { spec } }: SlotContext): Promise<SetupCommand[]> {
  const { dir } = slot.worktree;
  const read = (path: string): Buffer => readIfPresent(join(dir, path)) ?? Buffer.alloc(0);
  const files: ProjectFiles = {
    has: (path) => existsSync(join(dir, path)),
    read: async (path) => read(path).toString(),
  };
  const digestOf = (setups: readonly Setup[]): string => {
    const hash = createHash('sha256');
    for (const { lockfile, folder, produces } of setups) {
      hash.update(read(lockfile)).update(String(produces && files.has(join(folder, produces))));
    }
    return hash.digest('hex');
  };

  const detected = await detectSetup(files, spec.project);
  const setups: SetupCommand[] =
    spec.setup === null
      ? detected.map((setup) => ({ ...setup, digest: () => digestOf([setup]) }))
      : [{ command: spec.setup, folder: spec.project, produces: null, digest: () => digestOf(detected) }];
  if (files.has('.gitmodules')) {
    setups.unshift({ command: SUBMODULES, folder: '', produces: null, digest: () => slot.claim.owner });
  }
  return setups.filter(({ command }) => command.trim() !== '');
}

/** Runs the set-up commands whose lockfile has changed since they last ran in this worktree. */
export async function ensureSetup(
  job: Job,
  location: ArtifactLocation,
  tree: string,
): Promise<CommandFailure | null> {
  const { slot } = job;
  const { spec } = job.run;
  for (const [index, { command, folder, digest }] of (await setupsOf(job)).entries()) {
    if (slot.state.setups[command] === digest()) continue;
    // Clear the stored hash first, so that a set-up command that fails halfway runs again.
    slot.save({ setups: { ...slot.state.setups, [command]: '' } });
    const before = await listIgnored(slot);
    const { failed } = await runCommand(job, location, {
      name: `setup-${index + 1}`,
      label: 'the set-up command',
      runner: command === SUBMODULES ? null : 'setup',
      command,
      cwd: join(slot.worktree.dir, folder),
      tree,
      timeoutMs: spec.timeoutsMs.setup,
    });
    if (failed) return failed;
    // Files that set-up created and git does not ignore must not count as the agent's work, and must survive
    // `git clean`.
    await slot.keepOut(await slot.worktree.git.list(['ls-files', '-z', '--others', '--exclude-standard']));
    await slot.restore(tree);
    await noteInstalled(slot, before);
    slot.save({ setups: { ...slot.state.setups, [command]: digest() } });
  }
  return null;
}
