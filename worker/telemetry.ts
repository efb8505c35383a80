import { DefaultLogger, type LogEntry, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import type { Activities } from '../activities/contract.ts';
import type { Leases } from '../activities/remote/leases.ts';
import { messageOf, UserError } from '../domain/errors.ts';
import { ANY_LOCAL_RUN } from '../domain/reporting/advice.ts';
import type { RunEvent } from '../domain/reporting/events.ts';
import { toRunEvent } from '../domain/reporting/text/event.ts';
import { tokensOf, type Usage } from '../domain/run/spending/usage.ts';
import { printable } from '../domain/text.ts';
import { mask } from '../workspace/secrets/mask.ts';

export interface Telemetry {
  /** Where to serve Prometheus metrics, as `address:port`. */
  metrics?: string;
  /** Whether to log one JSON object per line, on stdout. */
  json?: boolean;
}

/** Harmless SDK messages: a task queue has only activities, or draining cancelled a wait for a slot. */
const EXPECTED = /^No workflows registered|custom slot supplier `reserveSlot`/;
/** The activities that run an agent, and so report tokens and cost. */
const SPENDING = [
  'build',
  'review',
  'pickCandidate',
  'reviewRegression',
  'diagnose',
  'runPreparationStep',
  'ask',
] as const;

function write({ level, message, meta = {}, timestampNanos }: LogEntry, json: boolean): void {
  const { sdkComponent, error, taskToken, ...rest } = meta;
  if ((level === 'INFO' && sdkComponent) || EXPECTED.test(message)) return;
  const time = new Date(Number(timestampNanos / 1_000_000n)).toISOString();
  const fields = { ...rest, ...(error !== undefined && { error: messageOf(error) }) };
  const stringify = (value: object): string =>
    mask(JSON.stringify(value, (_, part) => (typeof part === 'bigint' ? Number(part) : part)));
  if (json) process.stdout.write(`${stringify({ time, level: level.toLowerCase(), message, ...fields })}\n`);
  else process.stderr.write(`${time} ${level} ${printable(mask(message))} ${stringify(fields)}\n`);
}

export function installRuntime({ metrics, json = false }: Telemetry): void {
  try {
    Runtime.install({
      logger: new DefaultLogger('INFO', (entry) => write(entry, json)),
      // No graceful shutdown is needed: the next worker adopts this worker's agents.
      shutdownSignals: [],
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' }), forward: {} },
        ...(metrics && { metrics: { prometheus: { bindAddress: metrics } } }),
      },
    });
  } catch (error) {
    if (!metrics) throw error;
    throw new UserError(
      `Cannot serve metrics on ${metrics}: ${messageOf(error)}`,
      'Give --metrics a port that is free.',
    );
  }
}

/** Wraps the activities so that they record metrics and log the run's events. */
export function measured<All extends Activities>(activities: All): All {
  const { metricMeter: meter, logger } = Runtime.instance();
  const counter = (name: string, description: string) =>
    meter.createCounter(`ralph_${name}_total`, undefined, description);
  const tasks = counter('tasks', 'Tasks that have landed or been set aside');
  const attempts = counter('attempts', 'Attempts that have ended');
  const waits = counter('waits', "Waits for a provider's limit or outage");
  const tokens = counter('tokens', 'Tokens that agents have used');
  const cost = counter('cost_microdollars', 'What agents have reported spending');

  const count = (event: RunEvent): void => {
    if (event.event === 'waiting') waits.add(1);
    if (event.event === 'set_aside') tasks.add(1, { status: event.status });
    if (event.event !== 'iteration_done') return;
    attempts.add(1, { outcome: event.outcome });
    tasks.add(event.landed.length, { status: 'done' });
  };
  const spending = SPENDING.map((name) => [
    name,
    async (request: never) => {
      const result: object & { usage?: Usage } = await activities[name](request);
      if (result.usage) {
        tokens.add(tokensOf(result.usage));
        cost.add(Math.round((result.usage.costUsd ?? 0) * 1e6));
      }
      return result;
    },
  ]);
  const publishState: Activities['publishState'] = async (request) => {
    const result = await activities.publishState(request);
    for (const event of request.events.map((one) => toRunEvent(one, ANY_LOCAL_RUN))) {
      count(event);
      const { event: name, message: text, ...fields } = { message: undefined, ...event };
      logger.info(name, { runId: request.runId, text, ...fields });
    }
    return result;
  };
  return { ...activities, ...Object.fromEntries(spending), publishState };
}

export function reportSlotMetrics(leases: Leases): void {
  const gauge = Runtime.instance().metricMeter.createGauge(
    'ralph_slots',
    'int',
    undefined,
    "This host's slots",
  );
  const show = (): void => {
    gauge.set(leases.slotsInUse, { state: 'taken' });
    gauge.set(Math.max(leases.slots - leases.slotsInUse, 0), { state: 'free' });
  };
  show();
  setInterval(show, 1000);
}
