import type { Command } from 'commander';
import { maskSecretsOf } from '../api/context.ts';
import { UserError } from '../api/errors.ts';
import { lastRunIsRemote, openTeamRun } from '../api/remote/target.ts';
import type { GlobalOptions } from './options.ts';

/** The commands that show or control a run, whether it is local or on a team's workers. */
const RUN_COMMANDS =
  /^(?:status|attach|logs|pause|resume|stop|requeue|approve|diagnose|ui|report|dead-letter .*|evidence .*|pipeline (?:status|list|show)|task (?:skip|release|recover))$/;
/** The commands that handle --remote and --repo themselves. */
const TEAM_COMMANDS = /^(?:run|pipeline start|worker|runs|schedule .*)$/;

const nameOf = (command: Command): string =>
  command.parent?.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();

/** If the command is about a run on a team's workers, redirects `cwd` to the local copy of that run. */
export async function resolveRunTarget(command: Command, globals: GlobalOptions): Promise<GlobalOptions> {
  const name = nameOf(command);
  const { cwd, remote } = globals;
  maskSecretsOf(cwd);
  if (TEAM_COMMANDS.test(name) || remote === false) return globals;
  const meant = remote || lastRunIsRemote(cwd);
  if (meant && RUN_COMMANDS.test(name))
    return { ...globals, cwd: await openTeamRun(cwd, remote), originalCwd: cwd };
  if (remote || (meant && name === 'steer'))
    throw new UserError(
      `\`ralph ${name}\` does not work with a run on the team's workers.`,
      'See `ralph help teams` for the commands that do, or add --no-remote to act on this checkout.',
    );
  return globals;
}
