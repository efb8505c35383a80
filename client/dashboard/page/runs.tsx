import { describeCost, formatDuration, grouped, tokensOf } from '../../api/format/index.ts';
import type { ListedRun } from '../../api/status/runs/run-list.ts';
import type { RunOverview } from '../../api/status/views/overview.ts';
import type { Usage } from '../../api/types.ts';
import { Card, Empty, ExternalLink, Problem, State } from './components/basic.tsx';
import { type Column, Table } from './components/table.tsx';
import { useRequest } from './data/requests.ts';
import { useNow, versionOf } from './data/run.ts';
import { Link } from './route.tsx';
import { dateAndTime } from './wording.ts';

/** A named run can change while the main run does not. */
const REREAD_MS = 10_000;

export const costOrTokens = (usage: Usage | null): string | null =>
  usage && (describeCost(usage) ?? (tokensOf(usage) > 0 ? `${grouped(tokensOf(usage))} tokens` : null));

const COLUMNS: Column<ListedRun>[] = [
  { title: 'Result', cell: ({ state, label }) => <State state={state} label={label} /> },
  {
    title: 'Plan',
    kind: 'main',
    cell: ({ id, name, plan, branch, pipeline }) => (
      <>
        <Link to={{ run: id }}>{name ?? plan}</Link> <span class="note">on {branch}</span>{' '}
        {pipeline?.url && <ExternalLink url={pipeline.url}>Pull request</ExternalLink>}
      </>
    ),
  },
  {
    title: 'Tasks',
    cell: ({ landed, progress }) => `${landed} landed, ${progress.done} of ${progress.total} done`,
  },
  { title: 'Started', cell: ({ startedAt }) => dateAndTime(startedAt) },
  { title: 'Start to end', kind: 'number', cell: ({ durationMs }) => formatDuration(durationMs) },
  { title: 'Cost', kind: 'number', cell: ({ usage }) => costOrTokens(usage) },
];

export function Runs({ overview }: { overview: RunOverview }) {
  const version = `${versionOf(overview.status)} ${Math.floor(useNow() / REREAD_MS)}`;
  const { value: runs, error } = useRequest<ListedRun[]>('runs', {}, version);
  if (error) return <Problem message={error.message} next={error.next} />;
  if (!runs?.length) return <Empty>{runs ? 'There has been no run yet.' : 'Loading…'}</Empty>;
  return (
    <Card title="Runs" count={runs.length}>
      <Table rows={runs} columns={COLUMNS} keyOf={({ id }) => id} />
    </Card>
  );
}
