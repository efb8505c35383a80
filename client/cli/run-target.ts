import type { Command } from 'commander';
import { UserError } from '../../domain/errors.ts';
import { submittedRunFile } from '../../workspace/remote/run-links.ts';
import { Checkout, repositoryRoot } from '../../workspace/store/checkout.ts';
import { Home } from '../../workspace/store/home.ts';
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
  const root = remote ? undefined : repositoryRoot(cwd);
  const meant = remote || (root && submittedRunFile(new Checkout(new Home(), root)).read());
  if (meant && VIEWS.test(name)) {
    const view = await (await import('../api/remote/view.ts')).openView(cwd, remote).catch((error) => {
      if (remote || !(error instanceof UserError)) throw error;
      throw new UserError(
        `The last run here was on the team's workers. ${error.message}`,
        `${error.next} For this checkout's own run, add --no-remote.`,
      );
    });
    return { ...common, cwd: view.cwd, givenIn: cwd };
  }
  if (remote || (meant && name === 'steer'))
    throw new UserError(
      `\`ralph ${name}\` does not reach a run on the team's workers.`,
      'See `ralph help teams` for what does. With --no-remote it acts on this checkout.',
    );
  return common;
}
