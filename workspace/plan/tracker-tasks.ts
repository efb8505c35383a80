import { isSettled, type Task } from '../../domain/plan/task.ts';
import { commandInSentence, joinCommands } from './fields/check-commands.ts';
import { MAX_NESTING } from './format.ts';

/** Blocks an open task for a reason that the plan's tool implies but does not store as a status. */
export function block(task: Task, blocker: string): void {
  if (task.status === 'todo') Object.assign(task, { status: 'blocked', started: false, blocker });
}

/**
 * A deferred task counts as skipped, unless an open task needs it. It is then blocked, because a skipped task
 * would let the tasks that wait for it go ahead.
 */
export function blockDeferredPrerequisites(tasks: readonly Task[], deferred: ReadonlySet<Task>): void {
  const needed = new Set(tasks.filter((task) => !isSettled(task)).flatMap((task) => task.dependsOn));
  const open = new Set(tasks.filter((task) => !isSettled(task)).map(({ id }) => id));
  for (const task of deferred) {
    if (needed.has(task.id) || open.has(task.parentId ?? ''))
      Object.assign(task, { status: 'blocked', blocker: 'It is deferred, and another task waits for it.' });
  }
}

/**
 * Makes each unfinished subtask wait for the unfinished tasks that its ancestors depend on. Returns every unfinished task
 * with its ancestors that are not done.
 */
export function inheritDependencies(tasks: readonly Task[]): Map<Task, Task[]> {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const ancestorsOf = (task: Task): Task[] => {
    const found: Task[] = [];
    let parent = byId.get(task.parentId ?? '');
    for (; parent && found.length < MAX_NESTING; parent = byId.get(parent.parentId ?? '')) found.push(parent);
    return found.filter(({ status }) => status !== 'done');
  };
  const ancestors = new Map(
    tasks.filter(({ status }) => status !== 'done').map((task) => [task, ancestorsOf(task)]),
  );
  // An epic often depends on its own children, which must not wait for each other because of that.
  const passedOn = new Map(
    [...ancestors.keys()].map((task) => [
      task,
      task.dependsOn.filter((id) => ancestors.get(byId.get(id) as Task)?.includes(task) === false),
    ]),
  );
  for (const [task, above] of ancestors)
    task.dependsOn = [...new Set([...task.dependsOn, ...above.flatMap((one) => passedOn.get(one) ?? [])])];
  return ancestors;
}

/** The check of a task whose format has no field for a check: its criteria that begin with "Verify:". */
export function checkInCriteria(criteria: readonly string[]): string | null {
  return joinCommands(
    criteria.flatMap((text) => {
      const sentence = /^\**verify:\** *(.+)/i.exec(text)?.[1];
      return (sentence && commandInSentence(sentence)) || [];
    }),
  );
}

/** The criterion that `checkInCriteria` reads as this command. */
export function criterionFor(command: string): string {
  return command.includes('`') ? `Verify: \`\` ${command} \`\`` : `Verify: \`${command}\``;
}
