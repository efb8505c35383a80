import { UserError } from '../../../domain/errors.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { EXIT } from '../../../domain/run/stop-reason.ts';
import { branchIdOf } from '../../../workspace/remote/repository.ts';
import { sourceCloneFile } from '../../../workspace/remote/run-links.ts';
import { Checkout } from '../../../workspace/store/checkout.ts';
import { repositoryAround } from '../../api/remote/cluster.ts';
import { submissionOf, submit } from '../../api/remote/submit.ts';
import { RemoteRunView } from '../../api/remote/view.ts';
import type { Common } from '../options.ts';
import { detached, follow } from '../output/follow.ts';
import { plain, print, say } from '../output/terminal.ts';

/** `ralph run --remote` and `ralph pipeline start --remote`. */
export async function performRemotely(
  common: Common,
  asked: RunOptions,
  { detach, dryRun }: { detach?: boolean; dryRun?: boolean },
): Promise<number> {
  if (dryRun) throw new UserError('A dry run is made on this machine.', 'Leave out --remote.');
  const { url, branch } = common.remote || {};
  const repository = await repositoryAround(common.cwd, url);
  const { root } = Checkout.around(repository.home, common.cwd);
  const submission = await submissionOf({ ...asked, branch: branch ?? asked.branch }, repository);
  const joined = await submit(repository, submission, root, say);

  process.on('SIGINT', () => process.exit(EXIT.workLeft));
  const view = new RemoteRunView(repository, branchIdOf(submission.options.branch), root);
  view.remember();
  await view.refresh();
  const { charter } = view.inbox.latest() ?? {};
  if (charter && !joined)
    sourceCloneFile(view.copy.checkout).write({ version: 1, runId: charter.spec.runId, root });
  const lines = joined
    ? [`Joining the run that is at work on ${submission.options.branch}. It keeps its own options and plan.`]
    : [...(charter?.terms ?? []), ''];
  for (const line of lines) (common.json ? say : print)(plain(line));
  if (detach) return detached(view.copy.checkout, common);
  void view.keepFresh();
  return follow(view.copy.checkout, common, 'Ctrl-C detaches and leaves the run going.');
}
