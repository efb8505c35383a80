import { createHash } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { basename, join, relative } from 'node:path';
import { UserError } from '../../domain/errors.ts';
import { isLockfile } from '../../domain/verification/test-guard/layout.ts';
import { readIfPresent } from '../../workspace/files.ts';
import { changesBetween, gitlinksIn } from '../../workspace/git/changes.ts';
import { filesAround, filesIn } from '../../workspace/git/project-files.ts';
import { registerSecretFiles } from '../../workspace/secrets/known.ts';
import { ENV_FILE } from '../../workspace/secrets/settings-files.ts';
import { sha256 } from '../../workspace/store/digest.ts';
import { detectSetup } from '../../workspace/toolchains/detect.ts';
import { missingProgramError, type Setup } from '../../workspace/toolchains/toolchain.ts';
import { type ArtifactLocation, type CommandFailure, runCommand, stepOf } from '../checks/project-command.ts';
import type { Job, RunContext, SlotContext } from '../context.ts';
import { checkOutLocalSubmodules, hasSubmodules, recordSubmodules } from './capture/submodules.ts';
import { listIgnored, looksBuilt } from './ignored-files.ts';

/** This runs outside the sandbox, so it must not run hooks that an agent put into a submodule. */
const GIT_SUBMODULE = 'git -c core.hooksPath=/dev/null -c core.fsmonitor=false submodule';
const UPDATE = `${GIT_SUBMODULE} update --init --recursive --force`;
/** The URLs in the user's settings come first. They are outdated if a task has changed one in .gitmodules. */
const SUBMODULES = `${UPDATE} || { ${GIT_SUBMODULE} sync --recursive && ${UPDATE}; }`;

interface SetupCommand extends Pick<Setup, 'command' | 'script' | 'folder' | 'produces'> {
  /** A hash of the command's inputs. The command runs again when the hash changes. */
  digest(): string;
  /** Names what the command installs among the run's shared installs, if that can be shared. */
  shareId?(): string;
}

/** Names a set-up command in the slot's state. Several folders may have the same command. */
const keyOf = ({ command, folder }: Pick<Setup, 'command' | 'folder'>): string =>
  folder ? `${folder}: ${command}` : command;

const TREES_CACHED = 200;
const detectedSetups = new Map<string, Setup[]>();

/** Detection reads the tree, and not the worktree, where an agent may have left an ignored lockfile. */
async function setupsIn({ git, spec }: RunContext, tree: string): Promise<Setup[]> {
  const key = `${git.cwd} ${spec.runId} ${tree}`;
  if (detectedSetups.size > TREES_CACHED) detectedSetups.clear();
  const setups =
    detectedSetups.get(key) ?? (await detectSetup(await filesAround(git, tree, spec.project), spec.project));
  detectedSetups.set(key, setups);
  return setups;
}

async function setupsOf({ slot, run }: SlotContext, tree: string): Promise<SetupCommand[]> {
  const { spec, git } = run;
  const { dir } = slot.worktree;
  const read = (path: string): Buffer => readIfPresent(join(dir, path)) ?? Buffer.alloc(0);
  const files = filesIn(dir);
  const digestOf = (setups: readonly Setup[], lockfiles: readonly string[] = []): string => {
    const hash = createHash('sha256');
    for (const path of lockfiles) hash.update(path).update(read(path));
    for (const { inputs, fingerprint, folder, produces } of setups) {
      for (const input of inputs) hash.update(`${input} ${files.has(input)}`).update(read(input));
      hash.update(`${fingerprint} ${produces && files.has(join(folder, produces))}`);
    }
    return hash.digest('hex');
  };

  const detected = await setupsIn(run, tree);
  // A configured command may install for an ecosystem that ralph does not know, such as from a mix.lock.
  const lockfilesIn = (folder: string): string[] =>
    files
      .list(folder)
      .filter((path) => isLockfile(path) && files.list(path).length === 0)
      .sort();
  const configuredDigest = (): string => digestOf(detected, ['', spec.project].flatMap(lockfilesIn));
  const setups: SetupCommand[] =
    spec.setup === null
      ? detected.map((setup) => ({
          ...setup,
          digest: () => digestOf([setup]),
          ...(setup.shareable && {
            shareId: () => sha256(keyOf(setup) + digestOf([{ ...setup, produces: null }])),
          }),
        }))
      : [{ command: spec.setup, folder: spec.project, produces: null, digest: configuredDigest }];
  if (hasSubmodules(slot)) {
    // One owner checks both the base and the candidate, whose submodules may be at different commits.
    const gitlinks = [...(await gitlinksIn(git, tree))];
    const digest = (): string =>
      sha256(
        JSON.stringify([slot.claim.owner, gitlinks, gitlinks.map(([path]) => files.has(join(path, '.git')))]),
      );
    setups.unshift({ command: SUBMODULES, folder: '', produces: null, digest });
  }
  return setups.filter(({ command }) => command.trim() !== '');
}

/** Keeps the folders that the toolchains generate out of every candidate, unless `tree` has them. */
async function keepOutputsOut({ slot, run }: SlotContext, tree: string, outputs: string[]): Promise<void> {
  const added = outputs.filter((path) => !slot.state.keptOut.includes(path));
  if (added.length === 0) return;
  const folders = added.map((path) => `./${path.slice(0, -1)}`);
  const tracked = await run.git.list(['ls-tree', '-z', '--name-only', tree, '--', ...folders]);
  await slot.keepOut(added.filter((path) => !tracked.includes(path.slice(0, -1))));
}

/** Runs the set-up commands whose inputs have changed since they last ran in this worktree, which must hold `tree`. */
export async function ensureSetup(
  job: Job,
  location: ArtifactLocation,
  tree: string,
  head?: string,
): Promise<CommandFailure | null> {
  const { slot } = job;
  const outputs = (await setupsIn(job.run, tree)).flatMap((setup) => setup.outputs ?? []);
  await keepOutputsOut(job, tree, outputs);
  const setups = await setupsOf(job, tree);
  // Another command may now replace what an earlier one installed, so the earlier one must run again if it returns.
  const current = Object.entries(slot.state.setups).filter(([ran]) =>
    setups.some((setup) => keyOf(setup) === ran),
  );
  if (current.length < Object.keys(slot.state.setups).length)
    slot.save({ setups: Object.fromEntries(current) });
  for (const [index, setup] of setups.entries()) {
    if (slot.state.setups[keyOf(setup)] === setup.digest()) continue;
    const failed = await runSetup(job, location, setup, { name: `setup-${index + 1}`, tree, head, outputs });
    if (failed) return failed;
  }
  return null;
}

/** Runs one set-up command, or copies what it installed in another worktree, and records the files that it made. */
async function runSetup(
  job: Job,
  location: ArtifactLocation,
  setup: SetupCommand,
  { name, tree, head, outputs }: { name: string; tree: string; head?: string; outputs: readonly string[] },
): Promise<CommandFailure | null> {
  const { run, slot } = job;
  const { command, script, folder, produces, digest } = setup;
  const { dir } = slot.worktree;
  const key = keyOf(setup);
  // Clear the stored hash first, so that a set-up command that fails halfway runs again.
  slot.save({ setups: { ...slot.state.setups, [key]: '' } });
  const step = {
    name,
    id: `${slot.name}-${tree}`,
    label: 'the set-up command',
    runner: command === SUBMODULES ? null : ('setup' as const),
    command,
    script,
    cwd: join(dir, folder),
    timeoutMs: run.spec.timeoutsMs.setup,
  };
  // An adopted command has already made some of its files.
  const isAdopted = stepOf(slot, step).adoptable;
  const shareId = isAdopted ? undefined : setup.shareId?.();
  // Only a check slot has a code id. Its install starts from nothing, because a test may have changed the last one.
  const { codeId } = slot.state;
  if (shareId && codeId) await removeInstall(job, key);
  const known = new Set(isAdopted ? [] : await listIgnored(slot));

  const isCopied = !!shareId && (await run.sharedInstalls.restore(shareId, dir));
  const { failed } = isCopied ? { failed: null } : await runCommand(job, location, step);
  if (failed && !(command === SUBMODULES && (await checkOutLocalSubmodules(job)))) return failed;
  // Files that set-up created and git does not ignore must not count as the agent's work, and must survive
  // `git clean`.
  await slot.keepOut(await slot.worktree.git.list(['ls-files', '-z', '--others', '--exclude-standard']));
  await slot.restore(tree, head);
  const made = (await listIgnored(slot)).filter(
    (path) => !known.has(path) && !outputs.includes(path) && !path.endsWith('__pycache__/'),
  );
  const built = made.filter((path) => looksBuilt(slot, path));
  if (shareId && codeId) {
    const paths = made.map((path) => path.replace(/\/$/, ''));
    slot.save({ madeBy: { ...slot.state.madeBy, [key]: paths } });
    if (!isCopied && built.length === 0 && paths.includes(join(folder, produces ?? '')))
      await run.sharedInstalls.save(shareId, codeId, dir, paths);
  }
  slot.save({
    installed: [...new Set([...slot.state.installed, ...made.filter((path) => !built.includes(path))])],
    built: [...new Set([...slot.state.built, ...built])],
    setups: { ...slot.state.setups, [key]: digest() },
  });
  // The worktree may return to this tree after another one was set up, and the command must then run again.
  await stepOf(slot, step).discard();
  return null;
}

/** Deletes what a set-up command made when it last ran, unless the project has begun to track it. */
async function removeInstall({ slot }: SlotContext, key: string): Promise<void> {
  const { dir } = slot.worktree;
  const made = slot.state.madeBy?.[key] ?? [];
  for (const path of made.length > 0 ? await listIgnored(slot) : [])
    if (made.includes(path.replace(/\/$/, ''))) await rm(join(dir, path), { recursive: true, force: true });
}

/** Checks out the submodules that a task's earlier work, which is in `tree`, has moved or added. */
export async function prepareSubmodules(job: Job, location: ArtifactLocation, tree: string): Promise<void> {
  const { run, slot } = job;
  if (!hasSubmodules(slot)) return;
  const { base } = slot.claim;
  await recordSubmodules(slot, base);
  if (!(await changesBetween(run.git, base, tree)).some(({ repository }) => repository)) return;
  const { failed } = await runCommand(job, location, {
    name: 'submodules',
    id: `${slot.name}-${tree}`,
    label: 'the checkout of the submodules',
    runner: null,
    command: SUBMODULES,
    cwd: slot.worktree.dir,
    timeoutMs: run.spec.timeoutsMs.setup,
  });
  // If the earlier work's commit cannot be fetched, the builder starts from the base's commit again.
  if (!failed) await recordSubmodules(slot, tree);
}

/** Runs set-up on code that no agent has changed. A failure is therefore thrown as an error for the user to fix. */
export async function requireSetup(job: Job, location: ArtifactLocation, tree: string): Promise<void> {
  const failed = await ensureSetup(job, location, tree);
  if (failed) {
    // A team's worker, or a run whose task changed the package manager, has had no preflight for this command.
    const { requires } =
      (await setupsIn(job.run, tree)).find(({ command }) => command === failed.command) ?? {};
    const isMissing =
      requires && new RegExp(`${requires.program}: (?:command )?not found`).test(failed.excerpt);
    throw isMissing ? missingProgramError(requires) : setupError(job, location, failed);
  }
  // Set-up can fetch an env file, as `vercel env pull` does. A team's worker has no other.
  const { state, worktree } = job.slot;
  registerSecretFiles(
    job.run.checkout.root,
    state.installed.filter((path) => ENV_FILE.test(basename(path))),
    worktree.dir,
  );
}

export function setupError(
  { run }: SlotContext,
  { owner }: ArtifactLocation,
  { command, excerpt, log, failure }: CommandFailure,
): UserError {
  run.journal.append(`${owner}/setup-failed`, {
    event: 'warning',
    type: 'setup',
    // Python's installer prints the command itself.
    message: excerpt.startsWith(`$ ${command}\n`) ? excerpt : `$ ${command}\n${excerpt}`,
  });
  if (command === SUBMODULES)
    return new UserError(
      `Cannot fetch the submodules for a worktree. Git's output is in ${relative(run.checkout.root, log)}.`,
      'Make `git submodule update --init --recursive` work in a fresh clone, then `ralph run` again.',
    );
  return new UserError(
    `Cannot prepare a worktree: ${failure.detail}. Its output is in ${relative(run.checkout.root, log)}.`,
    'Fix that, or give another command as `setup` under [defaults] in .ralph.toml; then `ralph run` again.',
  );
}
