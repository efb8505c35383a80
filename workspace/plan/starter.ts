// The plan that `ralph init` creates in a project that has none.
import { isDeepStrictEqual } from 'node:util';
import type { Task } from '../../domain/plan/task.ts';
import { readDocument } from './files/documents.ts';
import type { Documents } from './format.ts';
import type { Plan } from './read.ts';

/** The example is blocked, so that running the starter plan unedited costs nothing. */
const EXAMPLE_TASK = {
  id: 'T1',
  title: 'Say what to build, in one line',
  status: 'blocked',
  blocker: 'This is an example. Rewrite it, and set its status to todo.',
  notes: 'Anything else that the agent needs to know.',
  acceptance: ['Something that is true when the task is done'],
  dependsOn: [],
  validation: '',
};

export const STARTER_PLAN = { version: 2, tasks: [EXAMPLE_TASK] };

/** A starter plan that a formatter has laid out differently still counts as unedited. */
function isStarter(text: string): boolean {
  try {
    return isDeepStrictEqual(JSON.parse(text), STARTER_PLAN);
  } catch {
    return false;
  }
}

export function isUneditedStarter(file: string): boolean {
  try {
    return isStarter(readDocument(file) ?? '');
  } catch {
    return false;
  }
}

type GrownPlan = { plan: Plan; added: Task[] };

/**
 * Adds tasks with `add`. In an unedited starter plan they replace the example, which would keep the plan from
 * ever being done.
 */
export async function replacingExample(
  plan: Plan,
  reread: (documents: Documents) => Promise<Plan>,
  add: (plan: Plan) => Promise<GrownPlan>,
): Promise<GrownPlan> {
  if (!isStarter(plan.documents.plan)) return add(plan);
  const edited = ({ documents }: Plan, from: string | RegExp, to: string): Promise<Plan> =>
    reread({ ...documents, plan: documents.plan.replace(from, to) });
  // The new tasks copy the example's layout, so it is removed last. As T0, it leaves the id T1 to them.
  const grown = await add(await edited(plan, '"T1"', '"T0"'));
  const result = await edited(grown.plan, /\{[^{}]*"T0"[^{}]*\},\s*/, '');
  return { plan: result, added: result.tasks };
}
