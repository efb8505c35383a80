// A named run runs alongside the checkout's main run. `--run NAME` points a command at it.
import { UserError } from '../errors.ts';
import { oneLine } from '../text.ts';

/** A name is part of folder names and git refs. It starts with a letter, so that it is never taken for a run's id. */
export const isRunName = (text: string): boolean => /^[a-z][a-z\d-]{0,39}$/.test(text);

export function requireRunName(text: string): string {
  if (isRunName(text)) return text;
  throw new UserError(
    `"${oneLine(text, 60)}" cannot be the name of a run.`,
    'Use up to 40 lower-case letters, digits and hyphens, starting with a letter.',
  );
}

const COMMANDS =
  'status|attach|logs|pause|resume|stop|steer|requeue|redo|approve|reject|diagnose|ui|report|stats|clean|reset|watchdog|dead-letter|evidence|pipeline (?:status|list|show)|task (?:list|show|add|split|done|skip|release|recover|open)';
const COMMAND = new RegExp(`^(?:${COMMANDS})(?: |$)`);
const ADVISED_COMMAND = new RegExp(`(?<=\`ralph )(?=(?:${COMMANDS})[ \`])`, 'g');

/** Whether `--run NAME` applies to a command, such as `task show`. */
export const takesRunName = (command: string): boolean => COMMAND.test(command);

/** Adds `--run NAME` to each command in backticks that would otherwise act on the main run. */
export function withRunName(text: string, name: string | null | undefined): string {
  return name ? text.replace(ADVISED_COMMAND, `--run ${name} `) : text;
}
