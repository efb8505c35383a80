import { UserError } from '../../../api/errors.ts';
import { describeBackgroundWork } from '../../../api/forge/background.ts';
import {
  describeBudget,
  describeUsage,
  formatDuration,
  progressOf,
  proofCounts,
  runLabel,
  tokensOf,
} from '../../../api/format/index.ts';
import type { SummaryRow } from '../../../api/preflight/summary.ts';
import { costsOf, describeAgentCall } from '../../../api/status/costs.ts';
import { temporalUiUrl } from '../../../api/status/details.ts';
import { NoPlanError, readStatus, troubleOf } from '../../../api/status/index.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { remoteLines, stopLines, taskLines } from '../../output/status-lines.ts';
import { labelled, paint, print, printJson } from '../../output/terminal.ts';

/** With more criteria than this, only --verbose shows them. */
const CRITERIA_SHOWN = 30;

export async function status(globals: GlobalOptions): Promise<undefined> {
  const checkout = checkoutOf(globals);
  const background = await describeBackgroundWork(checkout);
  const current = await readStatus(checkout, globals.cwd).catch((error) => {
    throw background && error instanceof NoPlanError
      ? new UserError('This checkout has no plan or run of its own.', background)
      : error;
  });
  const uiUrl = current.runId === null ? null : temporalUiUrl(checkout);
  if (globals.json) return void printJson({ ...current, uiUrl, trouble: troubleOf(checkout) });

  const { done, total } = progressOf(current.tasks);
  const reset = current.waitingUntil && new Date(current.waitingUntil);
  const until = reset
    ? ` ${formatDuration(reset.getTime() - Date.now())} more, until ${reset.toLocaleString()}`
    : '';
  const start = current.pipeline
    ? 'Continue the pipeline with `ralph resume`.'
    : 'Start one with `ralph run --all`.';
  const footer = current.state === 'idle' ? [`No run is open. ${start}`] : stopLines(current);
  const criteria = globals.verbose || current.tasks.flatMap((task) => task.criteria).length <= CRITERIA_SHOWN;
  const spent = current.total.usage;
  const entries = [...current.otherEntries, ...current.tasks.flatMap(({ ledger }) => ledger)];
  const roles = costsOf({ ledger: entries }).roles.filter(
    ({ usage }) => tokensOf(usage) > 0 || usage.costUsd,
  );
  const spentEarlier = entries.some(({ name }) => !name.startsWith(`${current.runId}/`));
  print(
    ...labelled([
      ['State', `${runLabel(current)}${until}`],
      ['Because', troubleOf(checkout) ?? current.waitingFor],
      ['Plan', `${current.plan}: ${done}/${total} tasks done${proofCounts(current.tasks)}`],
      ['Pipeline', current.pipeline && (current.pipeline.url ?? current.pipeline.phase)],
      ['Branch', current.branch],
      ['Agent', current.provider && `${current.provider}, ${describeUsage(spent)}`],
      ['Cost', !current.provider && roles.length > 0 && describeUsage(spent)],
      ...roles.map((role): SummaryRow => [' ', roles.length > 1 && describeAgentCall(role)]),
      // A budget counts only this run, and those that it continues.
      ['This run', spentEarlier && tokensOf(current.usage) > 0 && describeUsage(current.usage)],
      ['Budget', describeBudget(current.budget).join(', ')],
      ['Web UI', uiUrl],
    ]),
    '',
    ...taskLines(current.tasks, { criteria, attempts: globals.verbose, agents: current.agents }),
    ...(criteria
      ? []
      : [paint('dim', 'To see what proved each task, add --verbose or run `ralph task show ID`.')]),
    ...(footer.length > 0 ? ['', ...footer] : []),
    ...remoteLines(checkout),
    ...(background ? [background] : []),
  );
  return undefined;
}
