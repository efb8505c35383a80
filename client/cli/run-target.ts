import type { Command } from 'commander';
import { isRunName, maskSecretsOf, outsideTaskFolder, selectRun, takesRunName } from '../api/context.ts';
import { UserError } from '../api/errors.ts';
import { isUnfinished, lastRunIsRemote, openTeamRun } from '../api/remote/target.ts';
import type { GlobalOptions } from './options.ts';

/** The commands that show or control a run, whether it is local or on a team's workers. */
const RUN_COMMANDS =
  /^(?:status|attach|logs|pause|resume|stop|steer|requeue|redo|approve|reject|diagnose|ui|report|stats|dead-letter .*|evidence .*|pipeline (?:status|list|show)|task (?:skip|release|recover|open))$/;
/** These act on a team's run only until it is done, and then on the plan in the checkout again. */
const PLAN_COMMANDS = /^(?:validate|task (?:list|show|add|seed|split|done))$/;
/** The commands that handle --remote and --repo themselves. */
const TEAM_COMMANDS = /^(?:run|pipeline (?:start|follow)|backlog .*|worker|runs|schedule .*)$/;

const nameOf = (command: Command): string =>
  command.parent?.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();

/** Selects the named run, if there is one. If the command is about a run on a team's workers, redirects `cwd` to the local copy of that run. */
export async function resolveRunTarget(command: Command, given: GlobalOptions): Promise<GlobalOptions> {
  const name = nameOf(command);
  const globals = { ...given, cwd: outsideTaskFolder(given.cwd) };
  const { cwd, remote, run } = globals;
  maskSecretsOf(cwd);
  if (run !== undefined && (name !== 'report' || isRunName(run))) {
    if (remote) throw new UserError("A team's run has no name.", 'Select it with --remote-branch.');
    if (!takesRunName(name))
      throw new UserError(`\`ralph ${name}\` does not act on a named run.`, 'Leave out --run.');
    selectRun(cwd, run);
    return { ...globals, run: undefined };
  }
  if (TEAM_COMMANDS.test(name) || remote === false) return globals;
  const meant = remote || lastRunIsRemote(cwd);
  const namesPlan = command.opts().plan !== undefined || (name === 'validate' && command.args.length > 0);
  if (meant && PLAN_COMMANDS.test(name) && !namesPlan) {
    const copy = await openTeamRun(cwd, remote);
    return remote || isUnfinished(copy) ? { ...globals, cwd: copy, originalCwd: cwd } : globals;
  }
  if (meant && RUN_COMMANDS.test(name))
    return { ...globals, cwd: await openTeamRun(cwd, remote), originalCwd: cwd };
  if (remote)
    throw new UserError(
      `\`ralph ${name}\` does not work with a run on the team's workers.`,
      'See `ralph help teams` for the commands that do, or add --no-remote to act on this checkout.',
    );
  return globals;
}
