import { UserError } from '../../../domain/errors.ts';
import type { Task } from '../../../domain/plan/task.ts';
import { shellQuote } from '../../../domain/text.ts';
import { openCheckout } from '../context.ts';
import { diagnose } from '../run/recovery.ts';
import type { Say } from '../run/runtime.ts';
import type { PlanChoice } from './current-plan.ts';
import { addSubtasks } from './edit.ts';

/** Splits a task into subtasks and returns them. With no titles, uses the subtasks that its diagnosis proposes. */
export async function splitTask(
  choice: PlanChoice,
  say: Say,
  name: string,
  titles: readonly string[],
): Promise<Task[]> {
  const parts =
    titles.length > 0
      ? titles.map((title) => ({ title, notes: '' }))
      : (await diagnose(openCheckout(choice.cwd), say, name, false)).diagnosis.parts;
  if (parts.length < 2 || parts.some(({ title }) => title.trim() === '')) {
    throw new UserError(
      titles.length > 0
        ? 'A split takes two or more titles.'
        : 'The diagnosis does not propose a way to split that task.',
      `Name the parts: ralph task split ${shellQuote(name)} "First part" "Second part".`,
    );
  }
  return addSubtasks(choice, name, parts);
}
