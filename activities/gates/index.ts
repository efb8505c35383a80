import { rmSync } from 'node:fs';
import { tasksOf } from '../../domain/attempt/attempt.ts';
import { failure } from '../../domain/attempt/failure.ts';
import { listed, oneLine } from '../../domain/text.ts';
import type { Inspection } from '../../domain/verification/proof.ts';
import { isDocumentation } from '../../domain/verification/test-guard/layout.ts';
import type { VerificationInput } from '../../domain/verification/verification.ts';
import { replaceFile } from '../../workspace/files.ts';
import { changesBetween } from '../../workspace/git/changes.ts';
import { mask } from '../../workspace/sandbox/secrets.ts';
import { requireSetup } from '../checks/index.ts';
import { feedbackFile, locationOf } from '../checks/project-command.ts';
import type { Job, SlotContext } from '../context.ts';
import type { CheckVerdict, TreeRequest, VerificationRequest } from '../contract.ts';
import { recordVerdicts } from '../landing/evidence.ts';
import { takeSlot } from '../worktrees/capture.ts';
import { deleteBuildProducts, listIgnored } from '../worktrees/ignored-files.ts';
import { restoreTouchedTools } from '../worktrees/installed.ts';
import { pinObject } from '../worktrees/pins.ts';
import { planBaselines } from './baselines.ts';
import { bulk } from './bulk.ts';
import { committedWork } from './committed.ts';
import { conflictMarkers } from './conflict-markers.ts';
import { coverage } from './coverage.ts';
import { ChangedFile, type Gate, type GateFinding, type GateInput } from './gate.ts';
import { protectedPaths } from './protected.ts';
import { secrets } from './secrets.ts';
import { stubs } from './stubs.ts';
import { testGuard } from './test-guard.ts';

/** These run in order until one refuses. The first two are cheap, because they read no file. */
const GATES: Gate[] = [protectedPaths, bulk, conflictMarkers, secrets, testGuard, stubs];
/** These read files that the checks produce. */
const LATE_GATES: Gate[] = [coverage];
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
      findings: findings.map((finding) => ({ ...finding, message: mask(oneLine(finding.message, 400)) })),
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
  const { run, slot } = job;
  const { key, origin, candidate } = input;
  const location = locationOf(run, key);
  // The slot is already set up if the candidate was made in it.
  if (slot.state.claim?.owner !== location.owner || !slot.claim.start) {
    await takeSlot(job, { owner: location.owner, base: origin, ref: null });
    await requireSetup(job, location, origin);
    slot.update({ start: origin, captured: candidate.tree });
  }
  await slot.restore(candidate.tree);
  return inspectTree(job, input, candidate.tree);
}

export async function inspectPlacement(job: Job, { input, tree }: TreeRequest): Promise<Inspection> {
  const { run, slot } = job;
  // Delete the output of a failure on an earlier merge, which would mislead the next builder. When the candidate
  // is checked alone after such a failure, that output is still needed.
  if (input.base !== input.origin)
    rmSync(feedbackFile(run.layout.attempt(input.key), input.task.id), { force: true });
  const hadAnotherMerge = slot.claim.onto !== null;
  await slot.moveTo(input.base, tree);
  if (hadAnotherMerge) await deleteBuildProducts(slot);
  return inspectTree(job, input, tree);
}

/** Applies the gates to a tree. The worktree must hold exactly that tree. */
export async function inspectTree(
  context: SlotContext,
  input: VerificationInput,
  tree: string,
): Promise<Inspection> {
  const { run, slot } = context;
  const all = await changesBetween(run.git, input.base, tree);
  const changes = all.filter(({ path }) => !run.plans.trackedPaths.includes(path));
  const gone = new Set(changes.filter(({ kind }) => kind === 'deleted').map(({ before }) => before.blob));
  const files = changes.map(
    (change) => new ChangedFile(context, change, change.kind === 'added' && gone.has(change.after.blob)),
  );
  const subject = { run, slot, input, tree, files };
  const committed = await committedWork(subject);
  const { failure, concerns } = await apply([...GATES, ...committed.gates], subject);
  const tools = run.spec.gates.tests ? await restoreTouchedTools(context, await listIgnored(slot)) : [];
  const baselines = failure
    ? { baselines: [], exempt: [], rewritesTests: false }
    : await planBaselines(committed.whole);
  for (const baseline of baselines.baselines) await pinObject(run, input.key.sequence, baseline);

  const { graph } = await run.planAt(input.origin);
  const documentationOnly =
    files.length > 0 &&
    tasksOf(input).every(({ id }) => graph.byId.get(id)?.documentationOnly) &&
    files.every(({ path, change }) => isDocumentation(path) && change.after.mode !== '120000');
  return {
    tree,
    failure,
    documentationOnly,
    concerns: [
      ...concerns,
      ...(tools.length > 0 ? [`the agent changed ${listed(tools, 3)}, which no set-up can restore`] : []),
    ],
    ...baselines,
    addsCheck: run.spec.projectCheck === null && (await run.projectCheckAt(tree)) !== null,
    lateGates: run.spec.gates.coverage !== null && !documentationOnly,
  };
}

export async function applyLateGates(
  { run, slot }: Job,
  { input, tree }: TreeRequest,
): Promise<CheckVerdict> {
  const { failure } = await apply(LATE_GATES, { run, slot, input, tree, files: [] });
  return failure ? { passed: false, failure } : { passed: true };
}
