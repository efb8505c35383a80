import * as z from 'zod';
import { closingJson } from '../attempt/builder-report.ts';
import { oneLine } from '../text.ts';
import { buildGraph } from './graph.ts';
import { newTask, type Task } from './task.ts';

export const MAX_DRAFT_TASKS = 100;
const MAX_PROBLEMS = 20;

const boundedText = (limit: number) => z.string().trim().min(1).max(limit);
const id = z
  .union([z.string(), z.number()])
  .transform(String)
  .pipe(z.string().regex(/^[A-Za-z0-9][\w.-]{0,30}$/));

const draftTask = z.object({
  id,
  title: boundedText(200).transform((title) => oneLine(title)),
  description: z.string().trim().max(4000).default(''),
  dependsOn: z.array(id).default([]),
  size: z.enum(['S', 'M', 'L']),
  acceptance: z.array(boundedText(500)).min(1).max(20),
  quality: z.array(boundedText(500)).max(20).default([]),
  check: boundedText(500).refine((command) => !command.includes('\n'), 'must be one line'),
  crew: z.string().optional(),
});
const draftSchema = z.object({
  prd: z.string().max(200_000).default(''),
  tasks: z.array(draftTask).max(MAX_DRAFT_TASKS),
});

export type Draft = z.infer<typeof draftSchema>;
export type DraftTask = z.infer<typeof draftTask>;

/** Parses a draft that `readDraft` has already accepted, without repeating its checks. */
export const parseDraft = (text: string): Draft | undefined => draftSchema.safeParse(closingJson(text)).data;

const CANNOT_FAIL = /^(?:true|:|exit 0|echo\b[^|&;]*)$|\|\|\s*(?:true|:|exit 0|echo\b.*)$/;

/**
 * Validates a plan drafted by a model. Returns the draft, or its problems worded for the model. `known` lists
 * the existing tasks that the draft adds to.
 */
export function readDraft(
  answer: string,
  { known, needsPrd, mayBeEmpty }: { known: readonly Task[]; needsPrd: boolean; mayBeEmpty: boolean },
): { draft: Draft } | { problems: string[] } {
  const json = closingJson(answer);
  if (json === undefined) return { problems: ['the answer does not end with one whole, valid JSON object'] };
  const { data: draft, error } = draftSchema.safeParse(json);
  if (!draft)
    return {
      problems: error.issues
        .slice(0, MAX_PROBLEMS)
        .map(({ path, message }) => oneLine(`${path.join('.')}: ${message}`)),
    };

  const tasks = draft.tasks.map(({ id, title, dependsOn }, index) =>
    newTask({ id, title, dependsOn, line: index + 1 }),
  );
  const graph = buildGraph([...known.map(({ id, title }) => newTask({ id, title, line: 0 })), ...tasks]);
  const problems = [
    ...(needsPrd && draft.prd.trim() === '' ? ['"prd" is empty'] : []),
    ...(!mayBeEmpty && tasks.length === 0 ? ['there is no task'] : []),
    ...graph.problems.map(({ message }) => message.replace(/ on line \d+/, '')),
    ...draft.tasks
      .filter(({ check }) => CANNOT_FAIL.test(check))
      .map(({ id }) => `the check of ${id} cannot fail`),
  ];
  return problems.length > 0 ? { problems: problems.slice(0, MAX_PROBLEMS) } : { draft };
}

const TIERS = { S: 'simple', M: 'medium', L: 'complex' } as const;
export type DraftEntry = DraftTask & { done?: boolean; skipped?: boolean; parentId?: string };

/** Writes drafted tasks as the text of a tasks.json file. */
export function asTasksJson(tasks: readonly DraftEntry[]): string {
  const entries = tasks.map(
    ({
      id,
      title,
      done,
      skipped,
      parentId,
      description,
      dependsOn,
      size,
      acceptance,
      quality,
      check,
      crew,
    }) => ({
      id,
      title,
      status: done ? 'done' : skipped ? 'skipped' : 'todo',
      parentId,
      tier: TIERS[size],
      crew,
      ...(dependsOn.length > 0 && { dependsOn }),
      ...(description && { notes: description }),
      acceptance,
      ...(quality.length > 0 && { constraints: quality }),
      ...(check && { validation: check }),
    }),
  );
  return `${JSON.stringify({ version: 2, tasks: entries }, null, 2)}\n`;
}

/**
 * Writes drafted tasks as a Ralphie spec. Finished tasks keep their ids; the others are renumbered in
 * Ralphie's form, such as `T001`.
 */
export function asRalphieSpec(prd: string, tasks: readonly DraftEntry[]): string {
  const ids = new Map(tasks.filter(({ done }) => done).map(({ id }) => [id, id]));
  let number = Math.max(0, ...[...ids.keys()].map((id) => Number(/^T(\d+)/.exec(id)?.[1] ?? 0)));
  for (const { id } of tasks) if (!ids.has(id)) ids.set(id, `T${String(++number).padStart(3, '0')}`);
  const sections = tasks.map(
    ({ id, title, done, description, dependsOn, size, acceptance, quality, check, crew }) => {
      const fields = [
        `- Status: ${done ? 'passed' : 'pending'}`,
        `- Size: ${size}`,
        dependsOn.length > 0 && `- Depends on: ${dependsOn.map((other) => ids.get(other)).join(', ')}`,
        crew && `- Crew: ${crew}`,
      ];
      const deliverables = [...acceptance, ...quality].map((line) => `- ${oneLine(line, 500)}`);
      return [
        `### ${ids.get(id)}: ${title}`,
        fields.filter(Boolean).join('\n'),
        done ? description : oneLine(description, 4000),
        deliverables.length > 0 && ['**Deliverables:**', '', ...deliverables].join('\n'),
        check && `**Verify:** ${check.includes('`') ? `\`\` ${check} \`\`` : `\`${check}\``}`,
      ]
        .filter(Boolean)
        .join('\n\n');
    },
  );
  return `${[prd.trim(), '## Tasks', ...sections].join('\n\n')}\n`;
}

/**
 * Applies a person's additions and skips to the planner's revision of a draft. `drafted` is what the planner had
 * written, and `edited` is that draft as the person left it. `restored` lists the added tasks that the planner dropped.
 */
export function withOwnersEdits(
  revised: readonly DraftEntry[],
  drafted: readonly DraftTask[],
  edited: readonly Task[],
): { tasks: DraftEntry[]; restored: string[] } {
  // The planner may renumber a task, or reword it.
  const counterpart = ({ id, title, verify }: Task, tasks: readonly DraftTask[]): DraftTask | undefined =>
    tasks.find((one) => one.title === title) ?? tasks.find((one) => one.id === id && one.check === verify);
  const ids = new Map(
    edited.flatMap((task) => {
      const found = counterpart(task, revised);
      return found ? [[task.id, found.id] as const] : [];
    }),
  );
  const dropped = edited.filter(
    (task) => task.status !== 'skipped' && !ids.has(task.id) && !counterpart(task, drafted),
  );
  const taken = new Set(revised.map(({ id }) => id));
  for (const task of dropped) {
    let { id } = task;
    for (let number = taken.size + 1; taken.has(id); number++) id = `T${number}`;
    taken.add(id);
    ids.set(task.id, id);
  }
  const newIds = (old: readonly string[]): string[] => old.flatMap((id) => ids.get(id) ?? []);
  const restored = dropped.map((task) => ({
    ...finishedTaskToDraft(task, new Set()),
    id: ids.get(task.id) ?? task.id,
    done: false,
    parentId: ids.get(task.parentId ?? ''),
    dependsOn: newIds(task.dependsOn),
  }));
  const skipped = newIds(edited.filter(({ status }) => status === 'skipped').map(({ id }) => id));
  return {
    tasks: [
      ...revised.map((task) => (skipped.includes(task.id) ? { ...task, skipped: true } : task)),
      ...restored,
    ],
    restored: restored.map(({ id }) => id),
  };
}

/**
 * Converts a finished task so that it can be carried into a regenerated plan. `kept` holds the ids that the
 * new plan retains.
 */
export function finishedTaskToDraft(
  { id, title, parentId, description, dependsOn, points, acceptance, constraints, verify }: Task,
  kept: ReadonlySet<string>,
): DraftEntry {
  const size = points <= 1 ? 'S' : points >= 4 ? 'L' : 'M';
  return {
    id,
    title,
    description,
    size,
    acceptance,
    done: true,
    ...(parentId !== null && kept.has(parentId) && { parentId }),
    quality: constraints,
    check: verify ?? '',
    dependsOn: dependsOn.filter((other) => kept.has(other)),
  };
}
