import { EXIT, UserError } from '../../../api/errors.ts';
import { startTeamRun } from '../../../api/remote/start.ts';
import type { RunOptions } from '../../../api/types.ts';
import type { GlobalOptions } from '../../options.ts';
import { detached, follow } from '../../output/follow.ts';
import { plain, print, say } from '../../output/terminal.ts';

/** Handles `ralph run --remote` and `ralph pipeline start --remote`. */
export async function startOnTeamWorkers(
  globals: GlobalOptions,
  asked: RunOptions,
  { detach, dryRun }: { detach?: boolean; dryRun?: boolean },
): Promise<number> {
  if (dryRun) throw new UserError('A dry run is made on this machine.', 'Leave out --remote.');
  const { checkout, branch, joined, summary, keepSynced } = await startTeamRun(asked, globals.remote || {}, {
    say,
    submitted: () => process.on('SIGINT', () => process.exit(EXIT.workLeft)),
  });
  const lines = joined
    ? [`Joining the run that is open on ${branch}. It keeps its own options and plan.`]
    : [...summary, ''];
  for (const line of lines) (globals.json ? say : print)(plain(line));
  if (detach) return detached(checkout, globals);
  keepSynced();
  return follow(checkout, globals, 'Ctrl-C detaches and leaves the run going.', { joined });
}
