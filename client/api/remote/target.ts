import { UserError } from '../../../domain/errors.ts';
import { submittedRunFile } from '../../../workspace/remote/run-links.ts';
import { Checkout, repositoryRoot } from '../../../workspace/store/checkout.ts';
import { Home } from '../../../workspace/store/home.ts';
import type { RunChoice } from './view.ts';

/** Whether the last run that was started or viewed in this clone is on a team's workers. */
export function lastRunIsRemote(cwd: string): boolean {
  const root = repositoryRoot(cwd);
  return !!root && !!submittedRunFile(new Checkout(new Home(), root)).read();
}

/** Whether a team's run, given by the folder of its local copy, still has work to do on its plan. */
export function isUnfinished(copy: string): boolean {
  return Checkout.around(new Home(), copy).snapshot.read()?.state.stopReason?.reason !== 'done';
}

/**
 * Updates the local copy of a team's run and returns its folder, which other operations accept as `cwd`.
 * Without `choice`, opens the run that was last started or viewed in this clone.
 */
export async function openTeamRun(cwd: string, choice: RunChoice | undefined): Promise<string> {
  // Imported on demand, so that commands about a local run do not load the Temporal client.
  const { openView } = await import('./view.ts');
  try {
    return (await openView(cwd, choice)).cwd;
  } catch (error) {
    if (choice || !(error instanceof UserError)) throw error;
    throw new UserError(
      `The last run here was on the team's workers. ${error.message}`,
      `${error.next} For this checkout's own run, add --no-remote.`,
    );
  }
}
