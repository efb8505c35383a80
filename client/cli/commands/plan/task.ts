import { whereIs } from '../../../api/format/details.ts';
import {
  describeCriterion,
  listed,
  oneLine,
  PROOFS,
  plural,
  proofLabels,
  taskLabel,
} from '../../../api/format/index.ts';
import { planName } from '../../../api/plan/current-plan.ts';
import { addTask, releaseTask, skipTask } from '../../../api/plan/edit.ts';
import { asTree, findTask, listPlan, type TaskDetail } from '../../../api/plan/tasks.ts';
import type { SummaryRow } from '../../../api/preflight/summary.ts';
import { costsOf, describeAgentCall, describeTotals } from '../../../api/status/costs.ts';
import type { GlobalOptions } from '../../options.ts';
import { ledgerLines, statusMark } from '../../output/status-lines.ts';
import { labelled, paint, plain, print, printJson, say } from '../../output/terminal.ts';

interface TaskFlags {
  plan?: string;
}

/** Tasks that are nested more deeply are indented to this depth. */
const DEEPEST_INDENT = 12;

function blockersOf({ waitsFor, waitsForStage }: TaskDetail): string {
  return [listed(waitsFor), waitsForStage !== null && `phase ${waitsForStage}`].filter(Boolean).join(' and ');
}

export async function list({ cwd, json }: GlobalOptions, { plan }: TaskFlags): Promise<undefined> {
  const listing = await listPlan({ cwd, plan });
  if (json) return void printJson(listing);

  const lines = asTree(listing.tasks).map(({ task, depth }) => {
    const notes = [
      task.optional && task.status === 'skipped'
        ? 'optional'
        : !['todo', 'done'].includes(task.status) && taskLabel(task),
      ...proofLabels(task),
      blockersOf(task) && `waits for ${blockersOf(task)}`,
      task.status !== 'done' && task.reason && oneLine(task.reason, 100),
    ].filter(Boolean);
    const note = notes.length > 0 ? paint('dim', ` (${notes.join('; ')})`) : '';
    return `${'  '.repeat(Math.min(depth, DEEPEST_INDENT))}${statusMark(task.status)} ${paint('bold', task.id)} ${oneLine(task.title, 100)}${note}`;
  });
  say(`The tasks of ${await planName({ cwd, plan })}:`);
  print(lines.join('\n'));
  return undefined;
}

export async function show(
  { cwd, json }: GlobalOptions,
  name: string,
  { plan }: TaskFlags,
): Promise<undefined> {
  const { task, blocks } = await findTask({ cwd, plan }, name);
  if (json) return void printJson({ ...task, blocks });
  const costs = costsOf(task);
  const bullets = (heading: string, items: readonly string[]): string[] =>
    items.length > 0 ? ['', paint('bold', heading), ...items.map((item) => `- ${plain(item)}`)] : [];
  print(
    `${statusMark(task.status)} ${paint('bold', task.id)} ${plain(task.title)}`,
    ...labelled([
      ['Status', `${taskLabel(task)}${task.attempts > 0 ? `, ${plural(task.attempts, 'attempt')}` : ''}`],
      ['Proof', task.proof && PROOFS[task.proof]],
      ['Commit', task.commit],
      ['Used', describeTotals(costs)],
      ...costs.roles.map((role): SummaryRow => [' ', task.ledger.length > 1 && describeAgentCall(role)]),
      ['Builder', task.unfinished && `unfinished: ${task.unfinished}`],
      ['Why', task.reason],
      ['Work', task.ref],
      ['Where', `${task.file ?? `line ${task.line}`}${task.section ? `, under ${task.section}` : ''}`],
      ['Part of', task.parentId],
      ['After', listed(task.dependsOn, 30)],
      ['Waits for', blockersOf(task)],
      ['Blocks', listed(blocks, 30)],
      ['Check', task.verify],
    ]),
    ...(task.description ? ['', plain(task.description)] : []),
    ...(task.criteria.length > 0
      ? [
          '',
          paint('bold', 'Criteria, and what proved them'),
          ...task.criteria.map((one) => oneLine(describeCriterion(one), 2100)),
        ]
      : []),
    // The plan may have gained criteria since the task landed.
    ...bullets(
      'Acceptance criteria',
      task.acceptance.filter((text) => !task.criteria.some(({ criterion }) => criterion === text)),
    ),
    ...bullets('Constraints', task.constraints),
    ...bullets('Context', task.context),
    ...(task.ledger.length > 0 ? ['', paint('bold', 'Attempts'), ...ledgerLines(task)] : []),
  );
  return undefined;
}

export async function add(
  { cwd, json }: GlobalOptions,
  title: string,
  {
    plan,
    dependsOn,
    ...rest
  }: TaskFlags & { id?: string; notes?: string; verify?: string; dependsOn?: string[] },
): Promise<undefined> {
  const task = await addTask({ cwd, plan }, { title, dependsOn, ...rest });
  if (json) printJson(task);
  else print(plain(`Added ${task.id} ${whereIs(task)} of ${await planName({ cwd, plan })}: ${task.title}`));
  return undefined;
}

export async function skip(
  { cwd, json }: GlobalOptions,
  name: string,
  { plan }: TaskFlags,
): Promise<undefined> {
  const { id, status } = await skipTask({ cwd, plan }, name);
  const running =
    status === 'running'
      ? ' Its running attempt may still land; `ralph task release` stops that attempt immediately.'
      : '';
  if (json) printJson({ id, status: 'skipped' });
  else print(plain(`Skipped ${id}. Tasks that depend on it can now run.${running}`));
  return undefined;
}

export async function release(
  { cwd, json }: GlobalOptions,
  name: string,
  { plan }: TaskFlags,
): Promise<undefined> {
  const { id, from } = await releaseTask({ cwd, plan }, name);
  const messages = {
    agent: `Stopping the agent of ${id}. Its work is kept, and a new agent will continue from it.`,
    mark: `${id} is no longer marked as in progress.`,
  };
  if (json) printJson({ id, released: from });
  else print(plain(from ? messages[from] : `${id} has no running agent and is not marked as in progress.`));
  return undefined;
}
