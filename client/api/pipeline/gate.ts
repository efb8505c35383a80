import { digestOfDraft } from '../../../activities/pipeline/folder.ts';
import { UserError } from '../../../domain/errors.ts';
import { acceptanceCriteria } from '../../../domain/plan/criteria.ts';
import type { Task } from '../../../domain/plan/task.ts';
import type { Command } from '../../../domain/run/commands.ts';
import { plannedOrder } from '../../../domain/scheduling/ready-tasks.ts';
import { errorsOf, type Plan, requireValid } from '../../../workspace/plan/read.ts';
import { maskInstructions } from '../../../workspace/secrets/mask.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { requireValidChecks } from '../plan/check-syntax.ts';
import { sendCommands } from '../run/control.ts';
import type { Say } from '../run/runtime.ts';
import { type Gate, openGate } from './stored-plan.ts';

/** The plan at the gate, as a person reads it before approving. */
export interface PlanAtGate {
  file: string;
  prd: string | null;
  /** A planner wrote it, and so can revise it. */
  isDraft: boolean;
  tasks: (Pick<Task, 'id' | 'title' | 'description' | 'dependsOn' | 'verify'> & { criteria: string[] })[];
  /** Identifies this version of the plan and its PRD. */
  digest: string;
}

/** The plan is not the one that the person saw, so it was not approved. */
export class PlanChangedError extends UserError {
  constructor(readonly plan: PlanAtGate) {
    super(
      `${plan.file} has changed since it was shown, so it was not approved.`,
      'Read it as it is now, then run `ralph approve` again.',
    );
  }
}

function viewOf({ file, documents, isDraft }: Gate, plan: Plan): PlanAtGate {
  const tasks = plannedOrder(plan.graph).map((task) => {
    const { id, title, description, dependsOn, verify } = task;
    return { id, title, description, dependsOn, verify, criteria: acceptanceCriteria(task) };
  });
  return { file, isDraft, prd: documents.objective, tasks, digest: digestOfDraft(documents) };
}

/** The plan at the gate as it is now, for a view that passes its digest to `approve`. Undefined if it is not valid. */
export async function readPlanAtGate(checkout: Checkout): Promise<PlanAtGate | undefined> {
  const gate = openGate(checkout);
  const plan = await gate?.parse(gate.documents);
  return gate && plan && errorsOf(plan).length === 0 ? viewOf(gate, plan) : undefined;
}

/** Reads and validates the plan at the gate, and records that the caller shows this version to the user. */
export async function showPlanAtGate(checkout: Checkout): Promise<PlanAtGate | undefined> {
  const gate = openGate(checkout);
  if (!gate) return undefined;
  const { spec, folder, file, documents } = gate;
  const plan = requireValid(await gate.parse(documents), file);
  await requireValidChecks(plan, file);
  const view = viewOf(gate, plan);
  folder.shown.write({ version: 1, runId: spec.runId, digest: view.digest });
  return view;
}

/** The command that approves the gate. `seen` is the digest of the plan that a view shows, if the view knows it. */
export async function approvalOfGate(checkout: Checkout, seen?: string): Promise<Command> {
  const shown = seen ?? openGate(checkout)?.folder.shown.read()?.digest;
  const plan = await showPlanAtGate(checkout);
  // Release 0.1.0 did not record what it had shown.
  if (plan && shown !== undefined && shown !== plan.digest) throw new PlanChangedError(plan);
  return { kind: 'proceed', draft: plan?.digest };
}

/** Whether the planner has answered the last rejection with a valid draft, which now waits at the gate. */
export function wasRevised(checkout: Checkout): boolean {
  const round = checkout.snapshot.read()?.state.pipeline?.rejection?.round;
  return openGate(checkout)?.folder.answer(`revise-${round}`) !== undefined;
}

/** Sends the drafted plan back to the planner, who revises it and returns to the gate. */
export async function rejectDraft(checkout: Checkout, say: Say, hint: string): Promise<void> {
  const gate = openGate(checkout);
  if (!gate)
    throw new UserError(
      'No drafted plan waits for approval.',
      'See `ralph pipeline status`. To have a task that is done built again, use `ralph redo`.',
    );
  if (!gate.isDraft)
    throw new UserError(
      `${gate.file} is your own plan, so there is no planner to revise it.`,
      'Edit it and run `ralph approve`, or end the pipeline with `ralph stop`.',
    );
  if (hint.trim() === '')
    throw new UserError(
      'The planner needs to know what to change.',
      'Say it with `ralph reject --hint "…"`.',
    );
  await sendCommands(checkout, say, [{ kind: 'reject', hint: maskInstructions(hint) }]);
}
