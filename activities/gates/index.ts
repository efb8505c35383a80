import { rmSync } from 'node:fs';
import { tasksOf } from '../../domain/attempt/attempt.ts';
import { type Failure, failure } from '../../domain/attempt/failure.ts';
import { oneLine } from '../../domain/text.ts';
import { looksStray, onlyChangesOf } from '../../domain/verification/changes.ts';
import type { CheckResult } from '../../domain/verification/checks/check-result.ts';
import type { Inspection } from '../../domain/verification/proof.ts';
import type { VerificationInput } from '../../domain/verification/verification.ts';
import { replaceFile } from '../../workspace/files.ts';
import { changesBetween } from '../../workspace/git/changes.ts';
import { mask } from '../../workspace/secrets/mask.ts';
import { guardedKind } from '../../workspace/toolchains/index.ts';
import { takeCheckSlot } from '../checks/check-slot.ts';
import { feedbackFile, locationOf } from '../checks/project-command.ts';
import type { Job, SlotContext } from '../context.ts';
import type { TreeRequest, VerificationRequest } from '../contract.ts';
import { recordVerdicts } from '../landing/evidence.ts';
import { planBaselines } from '../proof/baselines.ts';
import { mergeOfTask } from '../repair/merge-task.ts';
import { pinObject } from '../worktrees/pins.ts';
import { bulk } from './bulk.ts';
import { ciRepair } from './ci-repair.ts';
import { committedWork } from './committed.ts';
import { conflictMarkers } from './conflict-markers.ts';
import { coverageGate } from './coverage.ts';
import { ChangedFile, type Gate, type GateFinding, type GateInput } from './gate.ts';
import { hooksAndWorkflows } from './hooks.ts';
import { ignoredFiles } from './ignored-files.ts';
import { links } from './links.ts';
import { protectedPaths } from './protected.ts';
import { secrets } from './secrets.ts';
import { findStubs, stubs } from './stubs.ts';
import { submodules } from './submodules.ts';
import { testGuard } from './test-guard.ts';
import { unignoredSecrets } from './unignored.ts';

/** These run in order until one refuses. Those that read no file come first. */
const GATES: Gate[] = [
  protectedPaths,
  bulk,
  links,
  submodules,
  conflictMarkers,
  secrets,
  unignoredSecrets,
  ciRepair,
  testGuard,
  hooksAndWorkflows,
  stubs,
  ignoredFiles,
];

const FINDINGS_SHOWN = 50;

/** Applies gates, records their findings as evidence, and reports them to the user and to the next builder. */
async function apply(
  gates: readonly Gate[],
  subject: GateInput,
): Promise<Pick<Inspection, 'failure' | 'concerns'>> {
  const { run, input, tree } = subject;
  const location = locationOf(run, input.key);
  const results: { name: string; findings: GateFinding[] }[] = [];
  for (const { name, inspect } of gates) {
    const findings = (await inspect(subject)).slice(0, FINDINGS_SHOWN);
    results.push({
      name,
      findings: findings.map((finding) => ({ ...finding, message: oneLine(mask(finding.message), 400) })),
    });
    if (findings.some(({ effect }) => effect === 'refuse')) break;
  }
  recordVerdicts(
    location.folder,
    results.map(({ name, findings }) => ({
      by: 'gate',
      name,
      tree,
      passed: findings.every(({ effect }) => effect === 'flag'),
      findings: findings.map(({ message }) => message),
    })),
  );

  const having = (effect: GateFinding['effect']): (GateFinding & { name: string })[] =>
    results.flatMap(({ name, findings }) =>
      findings.filter((one) => one.effect === effect).map((one) => ({ ...one, name })),
    );
  for (const { name, message } of having('flag'))
    run.journal.append(`${location.owner}/${message}`, {
      event: 'warning',
      type: name,
      message: `${input.task.id}: ${message}.`,
    });
  const refusals = having('refuse');
  const [first] = refusals;
  if (first)
    replaceFile(
      feedbackFile(location.folder, location.taskId),
      `${[...refusals.map(({ message }) => message), first.advice].join('\n')}\n`,
    );
  const reason = first && first.message + (refusals.length > 1 ? `, and ${refusals.length - 1} more` : '');
  return {
    failure: reason ? failure('gate', reason) : null,
    concerns: having('review').map(({ message }) => message),
  };
}

export async function inspectCandidate(job: Job, { input }: VerificationRequest): Promise<Inspection> {
  const { key, origin, candidate } = input;
  // An attempt may verify earlier work before its builder starts, so each candidate is a new owner.
  await takeCheckSlot(job, `${locationOf(job.run, key).owner}/${candidate.commit}`, origin, candidate.tree);
  return inspectTree(job, input, candidate.tree);
}

export function inspectPlacement(job: Job, { input, tree }: TreeRequest): Promise<Inspection> {
  // Delete the output of a failure on an earlier merge, which would mislead the next builder. When the candidate
  // is checked alone after such a failure, that output is still needed.
  if (input.base !== input.origin)
    rmSync(feedbackFile(job.run.layout.attempt(input.key), input.task.id), { force: true });
  return inspectTree(job, input, tree);
}

/** Checks out a tree, and applies the gates to it. */
export async function inspectTree(
  context: SlotContext,
  input: VerificationInput,
  tree: string,
): Promise<Inspection> {
  const { run, slot } = context;
  await slot.stopProcesses();
  await slot.restore(tree, input.base);
  // What git has merged by itself is not the agent's work.
  const start = (await mergeOfTask(run, input))?.withoutConflicts ?? input.base;
  const all = await changesBetween(run.git, start, tree);
  const changes = all.filter(({ path }) => !run.plans.owns(path));
  const gone = new Set(changes.filter(({ kind }) => kind === 'deleted').map(({ before }) => before.blob));
  const files = changes.map(
    (change) => new ChangedFile(context, change, change.kind === 'added' && gone.has(change.after.blob)),
  );
  const subject = { run, slot, input, tree, files };
  const committed = await committedWork(subject);
  const gates = GATES.filter((gate) => gate !== ciRepair || run.repair?.isCiTask(input.task.id));
  const { failure, concerns } = await apply([...gates, ...committed.gates], subject);
  if (failure)
    return {
      tree,
      failure,
      concerns,
      baselines: [],
      changesCheckSettings: false,
      strayFiles: [],
      stubs: [],
      onlyChanges: null,
    };

  const { whole } = committed;
  const baselines = await planBaselines(whole);
  for (const baseline of baselines.baselines) await pinObject(run, input.key.sequence, baseline);
  const strayFiles = whole.files.flatMap(({ kind, path }) =>
    kind === 'added' && looksStray(path, guardedKind) ? path : [],
  );
  return {
    tree,
    failure,
    concerns,
    ...baselines,
    strayFiles: strayFiles.slice(0, FINDINGS_SHOWN),
    stubs: (await findStubs(whole.files)).slice(0, FINDINGS_SHOWN),
    onlyChanges: await onlyChangesOf(whole.files, guardedKind),
  };
}

/** Judges the last coverage report that a check wrote. A documentation task that changes only documents is exempt. */
export async function applyCoverageGate(
  { run, slot }: SlotContext,
  input: VerificationInput,
  { tree, onlyChanges }: Inspection,
  results: readonly CheckResult[],
): Promise<Failure | null> {
  if (!run.spec.gates.coverage) return null;
  const { graph } = await run.planAt(input.origin);
  if (
    onlyChanges === 'documentation' &&
    tasksOf(input).every(({ id }) => graph.byId.get(id)?.documentationOnly)
  )
    return null;
  const gate = coverageGate(results.findLast(({ coverage }) => coverage)?.coverage ?? null);
  return (await apply([gate], { run, slot, input, tree, files: [] })).failure;
}
