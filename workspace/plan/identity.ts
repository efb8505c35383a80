import type { Task } from '../../domain/task.ts';

/** `T8.1`, `T8/a` and `T8-1` are parts of `T8`. `api-docs` is no part of `api`, so a hyphen needs a number. */
const LAST_PART = /[./][^./]*$|-\d+$/;

/** Gives each task that names no parent the longest existing id that its own extends. */
export function inferParents(tasks: readonly Task[]): Task[] {
  const ids = new Set(tasks.map((task) => task.id));
  return tasks.map((task) => {
    if (task.parentId !== null || task.id.length > 200) return task;
    for (let id = task.id; LAST_PART.test(id); ) {
      id = id.replace(LAST_PART, '');
      if (ids.has(id)) return { ...task, parentId: id };
    }
    return task;
  });
}
