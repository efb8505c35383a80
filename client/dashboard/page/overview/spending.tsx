import { describeUsage, dollars, grouped, tokensOf } from '../../../api/format/index.ts';
import { Card, Empty } from '../components/basic.tsx';
import type { RunData } from '../data/run.ts';

const [WIDTH, HEIGHT] = [1000, 100];
const clock = (at: number): string => new Date(at).toLocaleTimeString([], { timeStyle: 'short' });

/** A chart of spending. Uses dollars if the provider reports cost, unless the budget is only in tokens. */
export function Spending({ run: { status, history } }: { run: RunData }) {
  const { usage, budget } = status;
  const { spending, spans } = history;
  const latest = spending.at(-1);
  const priced =
    (usage.costUsd ?? latest?.costUsd ?? null) !== null &&
    (budget.costUsd !== null || budget.tokens === null);
  const amountOf = (one: { costUsd: number | null; tokens: number } | undefined): number =>
    (priced ? one?.costUsd : one?.tokens) ?? 0;
  const show = priced ? dollars : (count: number): string => `${grouped(Math.round(count))} tokens`;
  const most = priced ? budget.costUsd : budget.tokens;
  // Take the larger figure: `usage` omits agents that are still running, and the chart's points omit spending
  // from before the run was resumed.
  const total = Math.max(amountOf({ ...usage, tokens: tokensOf(usage) }), amountOf(latest));
  // Until its first agent ends, only the chart's points have a cost.
  const mark = priced && (usage.estimated || latest?.estimated) ? ' (estimate)' : '';
  const allRuns = tokensOf(status.total.usage) > Math.max(tokensOf(usage), latest?.tokens ?? 0) && (
    <p class="dim">All runs of the plan: {describeUsage(status.total.usage)}</p>
  );
  if (!latest || total === 0)
    return (
      <Card title="Cost">
        <Empty>
          {total > 0
            ? `${show(total)}${mark}`
            : status.runId
              ? 'This agent has not reported tokens or cost.'
              : 'Nothing has been spent.'}
        </Empty>
        {allRuns}
      </Card>
    );

  const carried = total - amountOf(latest);
  const from = Math.min(spans[0]?.from ?? latest.at, spending[0]?.at ?? latest.at);
  const top = Math.max(total, most ?? 0) * 1.08;
  const y = (amount: number): number => HEIGHT - (HEIGHT * amount) / top;
  const steps = spending.map(
    (one) => `H${(0.97 * WIDTH * (one.at - from)) / (latest.at - from || 1)}V${y(carried + amountOf(one))}`,
  );
  const line = `M0 ${y(carried)}${steps.join('')}H${WIDTH}`;
  return (
    <Card title="Cost">
      <p class="figure">
        {show(total)}{' '}
        <span class="dim">
          {mark} {most === null ? 'with no budget' : `of ${show(most)}`}
        </span>
      </p>
      {allRuns}
      <svg
        class="chart"
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label="Spending over time, against the budget"
      >
        <path class="area" d={`${line}V${HEIGHT}H0Z`} />
        <path class="line" d={line} />
        {most !== null && <path class="budget" d={`M0 ${y(most)}H${WIDTH}`} />}
      </svg>
      <p class="axis dim">
        <span>{clock(from)}</span>
        {most !== null && <span>- - the budget</span>}
        <span>{clock(latest.at)}</span>
      </p>
    </Card>
  );
}
