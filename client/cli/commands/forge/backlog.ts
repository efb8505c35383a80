import { EXIT, UserError } from '../../../api/errors.ts';
import type { BacklogRequest } from '../../../api/forge/backlog.ts';
import { type BacklogView, type IssueView, readBacklog } from '../../../api/forge/views.ts';
import { describeCost, dollars, oneLine, plural } from '../../../api/format/index.ts';
import type { GlobalOptions } from '../../options.ts';
import { labelled, paint, plain, print, printJson, say } from '../../output/terminal.ts';
import type { RunFlags } from '../run/start.ts';

export async function start(
  globals: GlobalOptions,
  all: RunFlags & Omit<BacklogRequest, 'options'> & { follow?: boolean },
): Promise<number> {
  const [{ startBacklog }, { optionsOf }] = await Promise.all([
    import('../../../api/forge/backlog.ts'),
    import('../run/start.ts'),
  ]);
  const {
    label,
    merge,
    base,
    skipResearch,
    skipAnalyze,
    force,
    approvePush,
    maxIssues,
    maxPulls,
    maxDailyCost,
    follow,
    ...flags
  } = all;
  const { cwd, ...options } = optionsOf(globals, {}, flags);
  const { dryRun } = flags;
  const request = {
    label,
    merge,
    base,
    skipResearch,
    skipAnalyze,
    force,
    approvePush,
    maxIssues,
    maxPulls,
    maxDailyCost,
    dryRun,
    options,
  };
  const { backlog, rows, labelled: found } = await startBacklog(globals, request, say);
  if (globals.json) printJson({ event: dryRun ? 'dry_run' : 'started', ...backlog });
  else {
    const remote = globals.remote ? ' --remote' : '';
    const afterReboot = globals.remote
      ? ''
      : ' To have it continue after a reboot, run `ralph service install`.';
    print(
      ...labelled([['Backlog', `issues labelled ${backlog.label}`], ...settingRows(backlog), ...rows]),
      ...(found > 0
        ? issueLines(backlog)
        : [
            '',
            paint(
              'yellow',
              `No open issue has the label ${backlog.label}. Check its spelling, or label an issue.`,
            ),
          ]),
      '',
      dryRun
        ? 'Nothing was started.'
        : `The backlog runs in the background. See \`ralph backlog status${remote}\`.${afterReboot}`,
    );
  }
  return EXIT.done;
}

export async function status(globals: GlobalOptions): Promise<undefined> {
  const backlog = await readBacklog(globals);
  if (!backlog)
    throw new UserError(
      'No backlog has been started here.',
      'Start one with `ralph backlog start --label NAME`.',
    );
  if (globals.json) return void printJson(backlog);
  const { label, state, summary, trouble, issues } = backlog;
  const working = issues.find(({ stage }) => stage === 'working');
  const watch = globals.remote ? `--remote-branch ${working?.branch}` : `--run issue-${working?.number}`;
  print(
    ...labelled([['Backlog', `issues labelled ${label}, ${state}: ${summary}`], ...settingRows(backlog)]),
    ...issueLines(backlog),
    ...(trouble ? ['', paint('yellow', trouble)] : []),
    ...(working ? ['', paint('dim', `Watch an issue's work with \`ralph attach ${watch}\`.`)] : []),
  );
  return undefined;
}

export async function stop(globals: GlobalOptions): Promise<undefined> {
  const stopped = await (await import('../../../api/forge/backlog.ts')).stopBacklog(globals, say);
  if (globals.json) printJson({ stopped });
  else
    print(
      stopped
        ? 'The backlog has stopped, and its work is kept. `ralph backlog start` continues it.'
        : 'No backlog is running.',
    );
  return undefined;
}

function settingRows({
  maxIssues,
  maxPulls,
  merges,
  spentTodayUsd,
  dailyCostUsd,
}: BacklogView): [string, string | false][] {
  return [
    ['At most', `${plural(maxIssues, 'issue')} at work, ${plural(maxPulls, 'open pull request')}`],
    ['Merge', merges ? "by ralph, once CI is green and the repository's rules are met" : 'left to you'],
    [
      'Today',
      dailyCostUsd === null
        ? spentTodayUsd > 0 && dollars(spentTodayUsd)
        : `${dollars(spentTodayUsd)} of ${dollars(dailyCostUsd)}`,
    ],
  ];
}

function issueLines({ issues, unlisted, label }: BacklogView): string[] {
  if (issues.length === 0) return ['', plain(`No open issue has the label ${label} yet.`)];
  const width = Math.max(...issues.map(({ number }) => String(number).length)) + 1;
  const linesOf = ({
    number,
    title,
    label,
    stage,
    summary,
    needsPerson,
    pull,
    usage,
  }: IssueView): string[] => {
    const style = needsPerson
      ? 'yellow'
      : stage === 'merged'
        ? 'green'
        : stage === 'waiting' || stage === 'stopped'
          ? 'dim'
          : 'cyan';
    const facts = [pull?.url, usage && describeCost(usage)].filter(Boolean).join(' · ');
    const first = `${paint('bold', `#${number}`.padEnd(width))} ${paint(style, label.padEnd(10))} ${plain(oneLine(title, 70))}  ${paint('dim', facts)}`;
    const detail = `${' '.repeat(width + 12)}${needsPerson ? plain(summary) : paint('dim', summary)}`;
    return stage === 'merged' ? [first] : [first.trimEnd(), detail];
  };
  return ['', ...issues.flatMap(linesOf), ...(unlisted > 0 ? [`and ${unlisted} more`] : [])];
}
