import type { Command } from 'commander';
import { UserError } from '../api/errors.ts';
import { lastRunIsRemote, openTeamRun } from '../api/remote/target.ts';
import type { Common } from './options.ts';

/** The commands that show or steer a run, wherever it is. */
const VIEWS =
  /^(?:status|attach|logs|pause|resume|stop|requeue|approve|diagnose|ui|report|dead-letter .*|evidence .*|pipeline (?:status|list|show)|task (?:skip|release|recover))$/;
/** These deal with a team's workers themselves. */
const OWN_WAY = /^(?:run|pipeline start|worker|runs|schedule .*)$/;

const nameOf = (command: Command): string =>
  command.parent?.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();

/** For a run on a team's workers, has the command act in the copy that shows it. */
export async function resolveRunTarget(command: Command, common: Common): Promise<Common> {
  const name = nameOf(command);
  const { cwd, remote } = common;
  if (OWN_WAY.test(name) || remote === false) return common;
  const meant = remote || lastRunIsRemote(cwd);
  if (meant && VIEWS.test(name)) return { ...common, cwd: await openTeamRun(cwd, remote), givenIn: cwd };
  if (remote || (meant && name === 'steer'))
    throw new UserError(
      `\`ralph ${name}\` does not reach a run on the team's workers.`,
      'See `ralph help teams` for what does. With --no-remote it acts on this checkout.',
    );
  return common;
}
