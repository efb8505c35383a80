import type { Checkout } from '../checkout.ts';
import { digest } from '../digest.ts';

/** The text that `ralph prompt` last gave out for a task. It goes into the evidence when the task is handed in. */
export function preparedPromptFile(checkout: Checkout, taskId: string): string {
  return checkout.privatePath('prepared-prompts', `${digest(taskId)}.md`);
}
