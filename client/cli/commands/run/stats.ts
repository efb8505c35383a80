import stringWidth from 'string-width';
import { oneLine, plural } from '../../../api/format/index.ts';
import {
  describeAgent,
  describeCause,
  describeCost,
  ESTIMATE_NOTE,
  shortCommit,
  totalsCells,
} from '../../../api/status/costs.ts';
import { type PlanStats, type Results, readStats } from '../../../api/status/stats.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { paint, plain, print, printJson } from '../../output/terminal.ts';

/** A table with a title, without the columns that are empty in every row. */
function table(title: string, headings: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const columns = headings.flatMap((heading, at) => {
    const width = rows.reduce((widest, row) => Math.max(widest, stringWidth(row[at] ?? '')), 0);
    return width > 0 ? { at, width: Math.max(width, heading.length) } : [];
  });
  const line = (cells: readonly string[]): string =>
    columns
      .map(({ at, width }) => (cells[at] ?? '') + ' '.repeat(width - stringWidth(cells[at] ?? '')))
      .join('  ')
      .trimEnd();
  if (rows.length === 0) return [];
  return ['', paint('bold', title), paint('dim', line(headings)), ...rows.map((row) => plain(line(row)))];
}

const builderOf = (builder: Parameters<typeof describeAgent>[0]): string =>
  oneLine(describeAgent(builder), 50) || 'no agent';

const firstPass = ({ firstPassRate, firstPasses, firstAttempts }: Results): string =>
  firstPassRate === null ? '' : `${Math.round(firstPassRate * 100)}% (${firstPasses} of ${firstAttempts})`;

const perLanded = ({ usage, costPerLandedUsd }: Results): string =>
  describeCost({ ...usage, costUsd: costPerLandedUsd }) ?? '';

const cellsOf = ({ usage, durationMs }: Pick<Results, 'usage' | 'durationMs'>): string[] =>
  totalsCells({ usage, durationMs: durationMs ?? 0 });

export function statsLines({ plan, total, builders, roles, tasks, jobs }: PlanStats): string[] {
  const otherCommands = table(
    'Other commands in this project',
    ['Command', 'Runs', 'Cost', 'Tokens', 'Time'],
    jobs.map((one) => [one.job, String(one.runs), ...cellsOf(one)]),
  );
  if (builders.length === 0 && roles.length === 0)
    return [
      plain(`No attempt at ${plan} is recorded. Start a run with \`ralph run --all\`.`),
      ...otherCommands,
    ];
  const rows = [
    ...builders.map((one) => ({ name: builderOf(one), results: one })),
    ...(builders.length > 1 ? [{ name: 'all', results: total }] : []),
  ];
  return [
    plain(
      `${plan ?? 'Issues and pull requests'}: ${plural(total.landed, 'task')} landed in ${plural(total.attempts, 'attempt')}, over all ${plan ? 'its ' : ''}runs.`,
    ),
    ...table(
      'By builder, with the reviews and diagnoses of its work',
      ['Builder', 'First pass', 'Attempts', 'Landed', 'Cost', 'Per landed task'],
      rows.map(({ name, results }) => [
        name,
        firstPass(results),
        String(results.attempts),
        String(results.landed),
        describeCost(results.usage) ?? '',
        perLanded(results),
      ]),
    ),
    ...table(
      'Attempts that did not land',
      ['Builder', 'Cause', 'Attempts'],
      builders.flatMap((one) =>
        Object.entries(one.refusals).map(([cause, count]) => [
          builderOf(one),
          describeCause(cause),
          String(count),
        ]),
      ),
    ),
    ...table(
      'By role',
      ['Role', 'Agent', 'Cost', 'Tokens', 'Time'],
      roles.map((one) => [one.role, oneLine(describeAgent(one), 50), ...cellsOf(one)]),
    ),
    ...table(
      'Landed tasks',
      ['Task', 'Commit', 'Builder', 'Attempts', 'Cost', 'Tokens', 'Time'],
      tasks.map((one) => [
        oneLine(one.id, 24),
        shortCommit(one.commit ?? ''),
        builderOf(one),
        String(one.attempts),
        ...cellsOf(one),
      ]),
    ),
    ...otherCommands,
    ...([...roles, ...jobs].some(({ estimated }) => estimated) ? ['', paint('dim', ESTIMATE_NOTE)] : []),
  ];
}

export async function stats(globals: GlobalOptions): Promise<undefined> {
  const found = await readStats(checkoutOf(globals), globals.cwd);
  if (globals.json) printJson(found);
  else print(...statsLines(found));
  return undefined;
}
