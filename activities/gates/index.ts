import { type AttemptInput, type Refusal, tasksOf } from '../../domain/attempt/attempt.ts';
import { listed, oneLine } from '../../domain/text.ts';
import type { Inspection } from '../../domain/verification/proof.ts';
import { isDocumentation } from '../../domain/verification/test-guard/layout.ts';
import { replaceFile } from '../../workspace/files.ts';
import { type Change, changesBetween } from '../../workspace/git/changes.ts';
import { mask } from '../../workspace/sandbox/secrets.ts';
import { feedbackFile, locationOf } from '../checks/project-command.ts';
import type { Job, SlotContext } from '../context.ts';
import type { CheckVerdict, WorkRequest } from '../contract.ts';
import { recordVerdicts } from '../landing/evidence.ts';
import { listIgnored } from '../worktrees/ignored-files.ts';
import { restoreTouchedTools } from '../worktrees/installed.ts';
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

/** In this order, up to the first that refuses: the first two need read no file. */
const GATES: Gate[] = [protectedPaths, bulk, conflictMarkers, secrets, testGuard, stubs];
/** These judge what the checks have left behind. */
const LATE_GATES: Gate[] = [coverage];
const FINDINGS_SHOWN = 50;

/** Applies gates, puts their findings on record, and tells the user and the next builder. */
async function apply(
  gates: readonly Gate[],
  subject: GateInput,
): Promise<{ refusal: Refusal | null; concerns: string[] }> {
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
    refusal: reason ? { reason, signature: reason } : null,
    concerns: having('review').map(({ message }) => message),
  };
}

/** Judges a tree that the worktree holds exactly. What the caller has found out already is not asked of git again. */
export async function inspect(
  context: SlotContext,
  input: AttemptInput,
  tree: string,
  known: { changes?: Change[]; ignored?: string[] } = {},
): Promise<Inspection> {
  const { run, slot } = context;
  const all = known.changes ?? (await changesBetween(run.git, input.base, tree));
  const changes = all.filter(({ path }) => !run.plans.trackedPaths.includes(path));
  const gone = new Set(changes.filter(({ kind }) => kind === 'deleted').map(({ before }) => before.blob));
  const files = changes.map(
    (change) => new ChangedFile(context, change, change.kind === 'added' && gone.has(change.after.blob)),
  );
  const subject = { run, slot, input, tree, files };
  const committed = await committedWork(subject);
  const { refusal, concerns } = await apply([...GATES, ...committed.gates], subject);
  const tools = run.spec.gates.tests
    ? await restoreTouchedTools(context, known.ignored ?? (await listIgnored(slot)))
    : [];

  const { graph } = await run.planAt(input.origin);
  const documentationOnly =
    files.length > 0 &&
    tasksOf(input).every(({ id }) => graph.byId.get(id)?.documentationOnly) &&
    files.every(({ path, change }) => isDocumentation(path) && change.after.mode !== '120000');
  return {
    tree,
    refusal,
    documentationOnly,
    changed: files.length > 0,
    concerns: [
      ...concerns,
      ...(tools.length > 0 ? [`the agent changed ${listed(tools, 3)}, which no set-up can restore`] : []),
    ],
    ...(refusal ? { baselines: [], exempt: [], rewritesTests: false } : await planBaselines(committed.whole)),
    addsCheck: run.spec.projectCheck === null && (await run.projectCheckAt(tree)) !== null,
    lateGates: run.spec.gates.coverage !== null && !documentationOnly,
  };
}

export async function applyLateGates(
  { run, slot }: Job,
  { input, tree }: WorkRequest,
): Promise<CheckVerdict> {
  const { refusal } = await apply(LATE_GATES, { run, slot, input, tree, files: [] });
  return refusal ? { passed: false, refusal } : { passed: true };
}
