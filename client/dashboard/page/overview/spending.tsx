import { describeCost, describeUsage, dollars, grouped, tokensOf } from '../../../api/format/index.ts';
import { Tile } from '../components/basic.tsx';
import type { RunData } from '../data/run.ts';

const [WIDTH, HEIGHT] = [1000, 100];

interface ChartProps {
  points: { at: number; amount: number }[];
  from: number;
  budget: number | null;
}

function Chart({ points, from, budget }: ChartProps) {
  const { at: to = from, amount: total = 0 } = points.at(-1) ?? {};
  const top = Math.max(total, budget ?? 0) * 1.08;
  const y = (amount: number): number => HEIGHT - (HEIGHT * amount) / top;
  const steps = points.map(
    ({ at, amount }) => `H${(0.97 * WIDTH * (at - from)) / (to - from || 1)}V${y(amount)}`,
  );
  const line = `M0 ${HEIGHT}${steps.join('')}H${WIDTH}`;
  return (
    <svg
      class="chart"
      viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
      preserveAspectRatio="none"
      role="img"
      aria-label="Spending over time, against the budget"
    >
      <path class="area" d={`${line}V${HEIGHT}H0Z`} />
      <path class="line" d={line} />
      {budget !== null && <path class="budget" d={`M0 ${y(budget)}H${WIDTH}`} />}
    </svg>
  );
}

/** Shows dollars if they have a budget, or if they are known and tokens have no budget. */
export function Spending({ run: { status, history } }: { run: RunData }) {
  const { usage, budget, total: allRuns } = status;
  const { spending, spans } = history;
  const latest = spending.at(-1);
  const hasCost = (usage.costUsd ?? latest?.costUsd ?? null) !== null;
  const inDollars = budget.costUsd !== null || (hasCost && budget.tokens === null);
  const amountOf = (one?: { costUsd: number | null; tokens: number }): number =>
    (inDollars ? one?.costUsd : one?.tokens) ?? 0;
  const show = (amount: number): string =>
    inDollars ? (amount ? dollars(amount) : '$0.00') : `${grouped(Math.round(amount))} tokens`;
  const limit = inDollars ? budget.costUsd : budget.tokens;
  // `usage` leaves out the agents that are still running, and the chart's points the run that this one continues.
  const total = Math.max(amountOf({ ...usage, tokens: tokensOf(usage) }), amountOf(latest));
  const tokens = Math.max(tokensOf(usage), latest?.tokens ?? 0);
  const earlier = tokensOf(allRuns.usage) > tokens;
  if (total === 0 && limit === null && !earlier) return null;

  const carried = total - amountOf(latest);
  const notes = [
    inDollars && tokens > 0 && `${grouped(tokens)} tokens`,
    inDollars && tokens > 0 && !hasCost && 'no cost has been reported yet',
    inDollars && (usage.estimated || latest?.estimated) && 'an estimate from tokens',
    earlier && `all runs of the plan: ${describeCost(allRuns.usage) ?? describeUsage(allRuns.usage)}`,
  ];
  return (
    <Tile title="Cost">
      <p class="figure">
        {show(total)} <span>{limit === null ? 'with no budget' : `of ${show(limit)}`}</span>
      </p>
      {latest && total > 0 && (
        <Chart
          points={spending.map((point) => ({ at: point.at, amount: carried + amountOf(point) }))}
          from={Math.min(spans[0]?.from ?? latest.at, spending[0]?.at ?? latest.at)}
          budget={limit}
        />
      )}
      <p class="dim">{notes.filter(Boolean).join(' · ')}</p>
    </Tile>
  );
}
