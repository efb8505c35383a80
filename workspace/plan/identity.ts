import { groupBy } from '../../domain/collections.ts';
import { UserError } from '../../domain/errors.ts';
import type { Task } from '../../domain/plan/task.ts';
import { listed, oneLine, slug } from '../../domain/text.ts';
import { digest } from '../store/digest.ts';

/**
 * Matches the last segment of a subtask id: `T8.1`, `T8/a` and `T8-1` are subtasks of `T8`. A dash counts
 * only after a number, so `oauth-2` is not a subtask of `oauth`.
 */
const LAST_PART = /(?:[./]|(?<=\d[a-z]?)-)[^./-]*$/;

/** Returns the longest id in `ids` of which `id` is a subtask id, such as `T8` for `T8.1`. */
export function impliedParent(id: string, ids: { has(id: string): boolean }): string | null {
  for (let stem = id.slice(0, 200); LAST_PART.test(stem); ) {
    stem = stem.replace(LAST_PART, '');
    if (ids.has(stem)) return stem;
  }
  return null;
}

/**
 * Removes case, spacing and markup from a text, so that a reformatted line still identifies the same task.
 */
export function normalizeText(text: string): string {
  return text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[*_`~]/g, '')
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/\s+/g, ' ')
    .trim();
}

/**
 * Gives each task without an id one derived from its title, such as `add-login-form-3f2a`, so that moving the
 * task does not change its id. Tasks with the same title are distinguished by section, and then by order.
 */
export function assignTitleIds(tasks: readonly Task[]): void {
  const withoutId = tasks.filter((task) => task.id === '');
  const name = (task: Task, text: string, length: number): void => {
    const words = slug(normalizeText(task.title).split(' ').slice(0, 3).join(' '), 24);
    task.id = `${words}-${digest(text, length)}`;
  };
  const collisions = (): Task[][] =>
    [...groupBy(withoutId, (task) => task.id).values()].filter((group) => group.length > 1);
  for (const task of withoutId) name(task, normalizeText(task.title), 4);
  for (const task of collisions().flat()) name(task, normalizeText(`${task.section}\n${task.title}`), 10);
  for (const group of collisions()) {
    for (const [index, task] of group.entries()) if (index > 0) task.id += `~${index + 1}`;
  }
}

/** Returns the next id of a series such as `T9` or `US-007`, or undefined if the ids form no series. */
export function nextId(ids: readonly string[]): string | undefined {
  const numbered = ids.flatMap((id) => {
    const [, prefix = '', digits] = /^(\p{L}{0,8}[- ]?)(\d{1,9})(?:\.\d+)*$/u.exec(id) ?? [];
    return digits === undefined ? [] : { prefix, digits };
  });
  const last = numbered.at(-1);
  if (!last) return undefined;
  const highest = numbered.reduce(
    (most, { prefix, digits }) => Math.max(most, prefix === last.prefix ? Number(digits) : 0),
    0,
  );
  return (
    last.prefix + String(highest + 1).padStart(last.digits.startsWith('0') ? last.digits.length : 0, '0')
  );
}

/** Matches the ids that `assignTitleIds` generates. */
export const TITLE_ID = /^[^\p{Lu}\s]+-(?:[0-9a-f]{4}|[0-9a-f]{10}(?:~\d+)?)$/u;

/** Whether ralph generated this task's id from its title. */
export function hasTitleId({ id, title }: Pick<Task, 'id' | 'title'>): boolean {
  // An id written by the author, such as "task-1234", also matches the pattern, so compare the hash too.
  return TITLE_ID.test(id) && (!/^\w+-\d{4}$/.test(id) || id.endsWith(digest(normalizeText(title), 4)));
}

/** Finds the task that the user named by id (in any letter case) or by title. Throws if there is none. */
export function pickTask<Known extends { id: string; title: string }>(
  tasks: readonly Known[],
  name: string,
): Known {
  const matches = tasks.filter(({ id, title }) =>
    [id, title, `task ${id}`].map(normalizeText).includes(normalizeText(name)),
  );
  // The id that is derived from "S1 Add a helper" begins with the label by which its author knows it.
  if (matches.length === 0 && /^[a-z]{1,3}\d+$/i.test(name))
    matches.push(...tasks.filter((task) => hasTitleId(task) && task.id.startsWith(`${name.toLowerCase()}-`)));
  const task = tasks.find(({ id }) => id === name) ?? (matches.length === 1 ? matches[0] : undefined);
  if (task) return task;
  throw new UserError(
    `The plan has no task ${oneLine(name)}.`,
    `Its tasks are ${listed(tasks.map(({ id }) => id))}.`,
  );
}
