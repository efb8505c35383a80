import { addUsage, NO_USAGE } from '../run/spending/usage.ts';
import {
  byRole,
  type Figures,
  figuresOf,
  type LedgerTask,
  latestCommit,
  sumOf,
  type Totals,
  totalsOf,
} from './entries.ts';
import type { AgentCall, LedgerEntry } from './schema.ts';

/**
 * The outcomes that are a verdict on the work (`clashed` is a conflict). Any other attempt was interrupted,
 * and counts only toward the cost.
 */
const JUDGED = ['landed', 'refused', 'clashed', 'blocked'];

type Builder = Pick<AgentCall, 'provider' | 'model'>;
const NO_BUILDER: Builder = { provider: null, model: null };
const BY_HAND: Builder = { provider: 'by hand', model: null };

/** One run of a command that calls agents outside the plan's runs, such as `ralph review`. */
export type JobRun = { job: string } & Totals;

/** An entry, with the builder whose work it concerns. */
interface Credited {
  taskId: string;
  entry: LedgerEntry;
  builder: Builder;
  isFirstAttempt: boolean;
}

export interface Results extends Figures, Pick<Totals, 'usage'> {
  /** The tasks that have had a first attempt, and those whose first attempt landed. */
  firstAttempts: number;
  firstPasses: number;
  firstPassRate: number | null;
  attempts: number;
  /** The number of tasks that have landed. */
  landed: number;
  /** The number of attempts that did not land, by the failure's code, most frequent first. */
  refusals: Record<string, number>;
  /** The cost of all this work, landed or not, divided by `landed`. */
  costPerLandedUsd: number | null;
}

/** What `ralph stats --json` prints, next to the plan's path. */
export interface Stats {
  /** The work on the plan's tasks. A pipeline's planning and its review of the branch are only in `roles`. */
  total: Results;
  builders: (Builder & Results)[];
  roles: (Omit<AgentCall, 'durationMs'> & Figures)[];
  /** Each task that has landed, with the builder of its latest commit. */
  tasks: ({ id: string; title: string; commit: string | null } & Builder & Results)[];
  /** The project's runs of `ralph review`, `spec` and `task seed`. No other figure includes them. */
  jobs: ({ job: string; runs: number } & Figures & Pick<Totals, 'usage'>)[];
}

const isJudged = ({ outcome }: LedgerEntry): boolean => JUDGED.includes(outcome ?? '');

/** A review, a diagnosis and a second verification of the same work count for the builder that came before. */
function credit({ id, ledger }: LedgerTask): Credited[] {
  const first = ledger.find((entry) => entry.kind === 'sum' || isJudged(entry));
  let builder = NO_BUILDER;
  return ledger.map((entry) => {
    const { provider, model } = entry.handedIn
      ? BY_HAND
      : (entry.calls.findLast(({ role }) => role === 'build') ?? builder);
    builder = { provider, model };
    return { taskId: id, entry, builder, isFirstAttempt: entry === first && isJudged(entry) };
  });
}

function resultsOf(work: readonly Credited[]): Results {
  const totals = totalsOf(work.map(({ entry }) => entry));
  const figures = figuresOf(totals);
  const attempts = work.filter(({ entry }) => isJudged(entry));
  const landings = attempts.filter(({ entry }) => entry.outcome === 'landed');
  const landed = new Set(landings.map(({ taskId }) => taskId)).size;
  const firstAttempts = attempts.filter(({ isFirstAttempt }) => isFirstAttempt).length;
  const firstPasses = landings.filter(({ isFirstAttempt }) => isFirstAttempt).length;
  const refusals = new Map<string, number>();
  for (const { cause } of attempts.map(({ entry }) => entry))
    if (cause) refusals.set(cause, (refusals.get(cause) ?? 0) + 1);
  return {
    firstAttempts,
    firstPasses,
    firstPassRate: firstAttempts > 0 ? firstPasses / firstAttempts : null,
    attempts: attempts.length,
    landed,
    refusals: Object.fromEntries([...refusals].sort((a, b) => b[1] - a[1])),
    ...figures,
    costPerLandedUsd: figures.costUsd === null || landed === 0 ? null : figures.costUsd / landed,
    usage: totals.usage,
  };
}

function byJob(runs: readonly JobRun[]): Stats['jobs'] {
  return [...new Set(runs.map(({ job }) => job))].map((job) => {
    const own = runs.filter((run) => run.job === job);
    const usage = own.map((run) => run.usage).reduce(addUsage, NO_USAGE);
    const durationMs = sumOf(own.map((run) => run.durationMs));
    return { job, runs: own.length, usage, ...figuresOf({ usage, durationMs }) };
  });
}

export function statsOf(
  tasks: readonly LedgerTask[],
  other: readonly LedgerEntry[],
  jobs: readonly JobRun[] = [],
): Stats {
  const credited = tasks.map((task) => ({ task, work: credit(task) }));
  const all = credited.flatMap(({ work }) => work);
  const builders = new Map<string, Builder & { work: Credited[] }>();
  for (const one of all) {
    const key = JSON.stringify(one.builder);
    if (!builders.has(key)) builders.set(key, { ...one.builder, work: [] });
    builders.get(key)?.work.push(one);
  }
  return {
    total: resultsOf(all),
    builders: [...builders.values()].map(({ work, ...builder }) => ({ ...builder, ...resultsOf(work) })),
    roles: byRole([...other, ...all.map(({ entry }) => entry)].flatMap(({ calls }) => calls)).map((call) => ({
      ...call,
      ...figuresOf(call),
    })),
    tasks: credited.flatMap(({ task: { id, title, ledger }, work }) => {
      const landing = work.findLast(({ entry }) => entry.outcome === 'landed');
      return landing
        ? { id, title, commit: latestCommit(ledger), ...landing.builder, ...resultsOf(work) }
        : [];
    }),
    jobs: byJob(jobs),
  };
}
