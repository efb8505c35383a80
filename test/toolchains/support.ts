// Runs a project's set-up and checks as a run does, but without Temporal: ralph's own preflight, slots and sandbox.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { scratchRepository } from '../support/repository.ts';
import { scratchFolder } from '../support/scratch.ts';
import { summarize, writeFiles } from '../support/test-results.ts';

export { isMissing } from '../support/runners.ts';

type Files = Record<string, string>;

interface Options {
  /** The files in the user's HOME. */
  home?: Files;
  /** The user's variables besides HOME. PATH is that of the tests unless it is given here. */
  env?: Files | ((paths: { home: string; checkout: string }) => Files);
  /** The project's folder in the repository. */
  folder?: string;
  sandbox?: 'off';
  /** Runs in the checkout, with the user's variables, before ralph looks at the project. */
  prepare?: string;
}

/** Gives this process the user's variables and no others. ralph reads its environment once, so it is loaded again. */
function becomeUser(env: Files) {
  for (const name of new Set([...Object.keys(process.env), ...Object.keys(env)]))
    if (name !== 'TMPDIR' && !name.startsWith('VITEST')) vi.stubEnv(name, env[name]);
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.resetModules();
}

/** Commits `files` to a new repository, and opens a run on it with no settings. */
export async function openProject(files: Files, options: Options = {}) {
  const { dir: checkout, sh } = scratchRepository(files);
  const home = scratchFolder({ 'PLAN.md': '- [ ] A task\n', ...options.home });
  const env = typeof options.env === 'function' ? options.env({ home, checkout }) : options.env;
  becomeUser({ PATH: process.env.PATH, HOME: home, LANG: 'C.UTF-8', ...env });
  if (options.prepare) sh(options.prepare);

  const { preflight } = await import('../../client/api/preflight/index.ts');
  const { RunContext } = await import('../../activities/context.ts');
  const { takeCheckSlot } = await import('../../activities/checks/check-slot.ts');
  const { runCommand } = await import('../../activities/checks/project-command.ts');
  const { revisionOf } = await import('../../activities/checks/revision.ts');
  const { runCheck } = await import('../../activities/checks/run-check.ts');
  const { SetupFailed } = await import('../../activities/checks/run-once.ts');
  const { captureWork, takeSlot } = await import('../../activities/worktrees/capture/index.ts');
  const { ensureSetup } = await import('../../activities/worktrees/setup.ts');

  const ready = await preflight({
    cwd: join(checkout, options.folder ?? ''),
    plan: join(home, 'PLAN.md'),
    agentCommand: 'true',
    noReview: true,
    sandbox: options.sandbox ?? 'required',
  });
  const run = new RunContext(ready.checkout, ready.spec);
  const jobIn = (slot) => ({ run, slot, signal: new AbortController().signal });
  const [builder, checker] = [jobIn(run.workSlot(1)), jobIn(run.checkSlot(1))];
  onTestFinished(async () => {
    for (const { slot } of [builder, checker]) await slot.stopProcesses();
  });
  let count = 0;
  const newLocation = () => ({ owner: `test/${++count}`, folder: scratchFolder(), taskId: null, env: {} });
  const setupError = ({ command, log }) => new Error(`\`${command}\` failed:\n${readFileSync(log, 'utf8')}`);

  /** Commits `changes`, then runs the set-up and the project's checks (or those of one kind) in the check slot. */
  async function check(changes: Files = {}, only?: string) {
    writeFiles(checkout, changes);
    for (const file of Object.keys(changes)) sh(`git add -f '${file}'`);
    const commit = sh('git commit -q --no-verify --allow-empty -m change; git rev-parse HEAD');
    await takeCheckSlot(checker, newLocation().owner, commit);
    const revision = await revisionOf(run, commit);
    const results = [];
    for (const { kind, command } of revision.checks.filter(({ kind }) => !only || kind === only)) {
      const location = newLocation();
      const result = await runCheck(
        checker,
        { kind, command, revision, on: 'commit', location },
        () => false,
      ).catch((error) => Promise.reject(error instanceof SetupFailed ? setupError(error.failed) : error));
      const logs = readdirSync(location.folder).filter((name) => name.endsWith('-check.log'));
      results.push({
        kind,
        command,
        exitCode: result.failure ? Number(/status (\d+)/.exec(result.failure.detail)?.[1] ?? -1) : 0,
        output: logs.map((name) => readFileSync(join(location.folder, name), 'utf8')).join(''),
        ...summarize(result.tests),
        /** The tracked files that the check changed. */
        rewrites: result.rewrites.map(({ path }) => path),
      });
    }
    return results;
  }

  /** Sets up a builder's worktree and runs a command there in the sandbox. `changed` is what the candidate would hold. */
  async function build(command: string) {
    const location = newLocation();
    const base = sh('git rev-parse HEAD');
    await takeSlot(builder, { owner: location.owner, base, ref: null });
    const failed = await ensureSetup(builder, location, base);
    if (failed) throw setupError(failed);
    builder.slot.worktree.staging.saveIndex();
    const { end, log } = await runCommand(builder, location, {
      name: 'agent',
      id: location.owner,
      label: 'the agent',
      command,
      cwd: builder.slot.workDir,
      timeoutMs: run.spec.timeoutsMs.check,
      runner: 'check',
    });
    await builder.slot.stopProcesses();
    const { tree } = await captureWork(builder);
    return {
      exitCode: end.exitCode,
      output: existsSync(log) ? readFileSync(log, 'utf8') : '',
      /** Whether a set-up command ran in the builder's worktree. */
      ranSetup: readdirSync(location.folder).some((name) => name.startsWith('setup-')),
      changed: sh(`git diff --name-only ${base} ${tree}`).split('\n').filter(Boolean),
    };
  }

  return {
    home,
    checkout,
    /** Runs a script in the user's checkout, outside the sandbox. */
    sh,
    /** The commands that preflight chose. */
    setup: ready.setup,
    checks: ready.checks.checks.map(({ command }) => command),
    warnings: ready.warnings,
    check,
    /** Like `check`, for the tests alone. Each of the result's `tests` has the form "status: name". */
    test: async (changes: Files = {}) => (await check(changes, 'test'))[0],
    build,
    /** Shares what the last check's set-up installed, as a landing does. */
    shareInstalls: () => run.sharedInstalls.share(checker.slot.state.codeId),
    checkWorktree: checker.slot.worktree.dir,
    buildWorktree: builder.slot.worktree.dir,
  };
}
