// Runs the trial with which every run begins, in a worktree of its own and without the engine.
import { rmSync } from 'node:fs';
import { requirePlanPassesChecks } from '../../../activities/checks/faults/plan.ts';
import { onCommit } from '../../../activities/checks/index.ts';
import { type OnCommit, ProjectTrial } from '../../../activities/checks/trial.ts';
import { type Job, RunContext } from '../../../activities/context.ts';
import { describeTrialRefusal } from '../../../activities/landing/trial-commit.ts';
import { UserError } from '../../../domain/errors.ts';
import { describeTrialResults } from '../../../domain/reporting/text/red-base.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { resolveCommit } from '../../../workspace/git/refs.ts';
import { Checkout } from '../../../workspace/store/checkout.ts';
import { JournalReader } from '../../../workspace/store/run-files/journal.ts';
import { RunFiles } from '../../../workspace/store/run-files/layout.ts';
import { type Preflight, preflight } from '../preflight/index.ts';
import { type DoctorCheck, type DoctorResult, findingOf } from './finding.ts';

export interface TrialObserver {
  signal?: AbortSignal;
  /** Called when a part of the trial begins. A part can take as long as the project's tests. */
  trying?(subject: string): void;
  found?(finding: DoctorResult): void;
}

/** The trial needs no agent and no plan, so it falls back on the preflight of a run without them. */
async function preflightForTrial(cwd: string): Promise<Preflight | undefined> {
  const withoutAgent = { cwd, provider: 'ide', fallback: [], parallel: 1 };
  const job = { kind: 'scm', title: 'doctor', objective: '' } as const;
  for (const options of [{ cwd }, withoutAgent, { ...withoutAgent, job }]) {
    try {
      return await preflight(options);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  }
  return undefined;
}

async function describeChecks(
  trial: ProjectTrial,
  warnings: () => string[],
  logs: string,
): ReturnType<DoctorCheck> {
  const results = (await trial.tryChecks()).map(({ result }) => result);
  if (results.length === 0) return { note: 'no check to try' };
  const summary = describeTrialResults(results);
  if (!results.some(({ failure }) => failure)) return summary;
  return { note: [summary, ...warnings(), `The checks' output is in ${logs}.`].join('\n') };
}

async function describeCommit(trial: ProjectTrial): ReturnType<DoctorCheck> {
  const { hooked, signed, refusal } = await trial.tryCommit();
  if (refusal) return { note: describeTrialRefusal(refusal) };
  const passed = [hooked && 'your hooks accept a trial commit', signed && 'git can sign commits'];
  return passed.filter(Boolean).join(', and ') || 'no hooks, and no signing';
}

/** Tries the set-up, the checks and a commit on HEAD. Empty if the project is not ready for that. */
export async function tryProjectNow(cwd: string, observer: TrialObserver): Promise<DoctorResult[]> {
  const ready = await preflightForTrial(cwd);
  if (!ready) return [];
  const { spec, plan, setup } = ready;
  const checkout = new Checkout(ready.checkout.home, ready.checkout.root, 'doctor');
  const findings: DoctorResult[] = [];
  checkout.home.create();
  await withLock(checkout.privatePath('trial'), async () => {
    // The logs stay until the next trial, because messages name them.
    const logs = checkout.privatePath('logs');
    rmSync(logs, { recursive: true, force: true });
    const run = new RunContext(checkout, spec, new RunFiles(checkout, spec, logs));
    const head = await resolveCommit(run.git, 'HEAD');
    if (!head) return;
    const job = { run, slot: run.workSlot(1), signal: observer.signal ?? new AbortController().signal };
    const events = new JournalReader(run.layout.journal);
    const warnings = (): string[] =>
      [...events.read()].flatMap((event) => (event.event === 'warning' ? event.message : []));

    const attempt = async (
      subject: string,
      part: (trial: ProjectTrial, inSlot: Job, target: OnCommit) => ReturnType<DoctorCheck>,
    ): Promise<boolean> => {
      observer.trying?.(subject);
      const finding = await findingOf(subject, () =>
        onCommit(job, head, (inSlot, target) => part(new ProjectTrial(inSlot, target, plan), inSlot, target)),
      );
      const output = warnings();
      if (finding.level === 'problem') finding.message = [...output, finding.message].join('\n');
      findings.push(finding);
      observer.found?.(finding);
      return finding.level !== 'problem';
    };
    try {
      if (
        !(await attempt('set-up', (trial) =>
          trial.trySetup().then(() => setup.join('; ') || 'none is needed'),
        ))
      )
        return;
      await attempt('check results', async (trial, inSlot, target) => {
        await requirePlanPassesChecks(inSlot, target);
        return describeChecks(trial, warnings, logs);
      });
      await attempt('commit', describeCommit);
    } finally {
      const slot = run.checkSlot(1);
      await slot.stopProcesses();
      await slot.removeWorktree();
      for (const folder of ['slots', 'check-results'])
        rmSync(checkout.privatePath(folder), { recursive: true, force: true });
    }
  });
  return findings;
}
