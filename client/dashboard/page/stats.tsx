import { dollars, formatDuration, grouped, plural } from '../../api/format/index.ts';
import { describeAgent, describeCause, describeCost, ESTIMATE_NOTE } from '../../api/status/costs.ts';
import type { PlanStats, Results } from '../../api/status/stats.ts';
import type { RunOverview } from '../../api/status/views/overview.ts';
import { Card, Empty, MessageText, Problem, Tile } from './components/basic.tsx';
import { type Column, Table } from './components/table.tsx';
import { useRequest } from './data/requests.ts';
import { versionOf } from './data/run.ts';
import { capitalised } from './wording.ts';

const percent = (rate: number | null): string | null => (rate === null ? null : `${Math.round(100 * rate)}%`);

const FIGURES: Column<Pick<Results, 'usage' | 'tokens' | 'durationMs'>>[] = [
  { title: 'Time', kind: 'number', cell: ({ durationMs }) => durationMs && formatDuration(durationMs) },
  { title: 'Tokens', kind: 'number', cell: ({ tokens }) => tokens && grouped(tokens) },
  { title: 'Cost', kind: 'number', cell: ({ usage }) => describeCost(usage) },
];

const BUILDERS: Column<PlanStats['builders'][number]>[] = [
  { title: 'Builder', kind: 'main', cell: (builder) => describeAgent(builder) || 'unknown' },
  { title: 'Landed', kind: 'number', cell: ({ landed }) => String(landed) },
  { title: 'Attempts', kind: 'number', cell: ({ attempts }) => String(attempts) },
  { title: 'First pass', kind: 'number', cell: ({ firstPassRate }) => percent(firstPassRate) },
  ...FIGURES,
  {
    title: 'Per landed task',
    kind: 'number',
    cell: ({ costPerLandedUsd }) => costPerLandedUsd && dollars(costPerLandedUsd),
  },
];

const ROLES: Column<PlanStats['roles'][number]>[] = [
  { title: 'Role', cell: ({ role }) => capitalised(role) },
  { title: 'Agent', kind: 'main', cell: (call) => describeAgent(call) || 'unknown' },
  ...FIGURES,
];

const JOBS: Column<PlanStats['jobs'][number]>[] = [
  { title: 'Job', kind: 'main', cell: ({ job }) => capitalised(job) },
  { title: 'Runs', kind: 'number', cell: ({ runs }) => runs },
  ...FIGURES,
];

function Totals({ total }: { total: Results }) {
  const { landed, attempts, firstPasses, firstAttempts, firstPassRate, costPerLandedUsd, usage } = total;
  return (
    <div class="tiles">
      <Tile title="Landed">
        <p class="figure">
          {grouped(landed)} <span>in {plural(attempts, 'attempt')}</span>
        </p>
      </Tile>
      {firstPassRate !== null && (
        <Tile title="Right at the first attempt">
          <p class="figure">
            {percent(firstPassRate)}{' '}
            <span>
              {firstPasses} of {plural(firstAttempts, 'task')}
            </span>
          </p>
        </Tile>
      )}
      {costPerLandedUsd !== null && (
        <Tile title="Cost per landed task">
          <p class="figure">
            {dollars(costPerLandedUsd)} <span>{describeCost(usage)} in all</span>
          </p>
        </Tile>
      )}
    </div>
  );
}

function Refusals({ refusals }: Pick<Results, 'refusals'>) {
  const rows = Object.entries(refusals);
  const most = rows[0]?.[1];
  if (!most) return null;
  const columns: Column<[string, number]>[] = [
    { title: 'Cause', cell: ([cause]) => capitalised(describeCause(cause)) },
    { title: 'Attempts', kind: 'number', cell: ([, count]) => count },
    {
      title: 'Share',
      kind: 'main',
      cell: ([, count]) => (
        <div class="bar">
          <span
            class="bad"
            style={{ width: `${(100 * count) / rows.reduce((sum, [, one]) => sum + one, 0)}%` }}
          />
        </div>
      ),
    },
  ];
  return (
    <Card title="Why attempts did not land">
      <Table rows={rows} columns={columns} keyOf={([cause]) => cause} />
    </Card>
  );
}

export function Stats({ overview }: { overview: RunOverview }) {
  const { value: stats, error } = useRequest<PlanStats>('stats', {}, versionOf(overview.status));
  if (error) return <Problem message={error.message} next={error.next} />;
  if (!stats) return <Empty>Loading…</Empty>;
  const { plan, total, builders, roles, jobs } = stats;
  if (roles.length + jobs.length === 0) return <Empty>No agent has worked on this plan yet.</Empty>;
  return (
    <>
      <p class="dim">All runs of {plan ?? 'the backlog'}.</p>
      <Totals total={total} />
      {builders.length > 0 && (
        <Card title="Builders">
          <Table rows={builders} columns={BUILDERS} keyOf={describeAgent} />
        </Card>
      )}
      <Refusals refusals={total.refusals} />
      {roles.length > 0 && (
        <Card title="Roles">
          <Table rows={roles} columns={ROLES} keyOf={(call) => `${call.role} ${describeAgent(call)}`} />
        </Card>
      )}
      {jobs.length > 0 && (
        <Card title="Work outside the plan">
          <Table rows={jobs} columns={JOBS} keyOf={({ job }) => job} />
        </Card>
      )}
      {total.estimated && (
        <p class="dim">
          <MessageText text={ESTIMATE_NOTE} />
        </p>
      )}
    </>
  );
}
