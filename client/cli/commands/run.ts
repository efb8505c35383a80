import { resolve } from 'node:path';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { EXIT } from '../../../domain/run/stop-reason.ts';
import { plannedOrder } from '../../../domain/scheduling/ready-tasks.ts';
import { oneLine } from '../../../domain/text.ts';
import { Checkout } from '../../../workspace/store/checkout.ts';
import { Home } from '../../../workspace/store/home.ts';
import { agentOf, branchJob } from '../../api/pipeline/single-phase.ts';
import { preflight } from '../../api/preflight/index.ts';
import { stop } from '../../api/run/control.ts';
import { startRun } from '../../api/run/start.ts';
import { type Common, checkoutOf } from '../options.ts';
import { detached, follow } from '../output/follow.ts';
import { preflightLines } from '../output/preflight-lines.ts';
import { paint, plain, print, printJson, say } from '../output/terminal.ts';

const REPEAT_MS = 2000;

export type RunFlags = Omit<RunOptions, 'cwd' | 'plan' | 'job'> & {
  all?: boolean;
  detach?: boolean;
  dryRun?: boolean;
  harness?: string;
  deepseek?: boolean;
};

type What = Pick<RunOptions, 'plan' | 'job' | 'branch'>;

export function optionsOf(
  { cwd }: Common,
  what: What,
  { all, detach, dryRun, harness, deepseek, ...flags }: RunFlags,
): RunOptions {
  return {
    cwd,
    ...(harness !== undefined && { provider: harness }),
    ...what,
    ...flags,
    ...(flags.promptFile !== undefined && { promptFile: resolve(cwd, flags.promptFile) }),
    ...(all && { iterations: null }),
  };
}

/** Starts what the flags ask for, or only shows it. */
export async function start(common: Common, what: What, flags: RunFlags): Promise<number> {
  const options = optionsOf(common, what, flags);
  if (common.remote) return (await import('./remote-run.ts')).performRemotely(common, options, flags);
  return flags.dryRun ? rehearse(common, options) : perform(common, options, !!flags.detach);
}

export async function run(
  common: Common,
  plan: string | undefined,
  { review, force, ...flags }: RunFlags & { review?: boolean; force?: boolean },
): Promise<number> {
  if (review && !flags.dryRun) {
    const { provider = flags.harness, model, agentCommand, sandbox } = flags;
    const checkout = checkoutOf(common);
    const options = {
      ...(await branchJob(checkout, common.cwd, 'review', {})),
      ...agentOf(checkout, { provider, model, agentCommand, sandbox }),
    };
    const verdict = await perform(common, options, false, { quiet: true });
    if (verdict !== EXIT.done && !(force && verdict === EXIT.needsPerson)) return verdict;
  }
  return start(common, plan === undefined ? {} : { plan }, flags);
}

/** `quiet`: it is a step of a larger command, which has the last word on stdout if the step succeeds. */
export async function perform(
  common: Common,
  options: RunOptions,
  detach: boolean,
  { quiet = false } = {},
): Promise<number> {
  const checkout = Checkout.around(new Home(), common.cwd, options.job && options.job.kind !== 'pipeline');
  const tell = common.json ? say : print;
  let committed = false;
  const starting = startRun(options, {
    say,
    ready(ready) {
      committed = true;
      if (!checkout.aside) for (const line of [...preflightLines(ready), '']) tell(line);
    },
  });

  let interruptedAt: number | undefined;
  process.removeAllListeners('SIGINT');
  process.on('SIGINT', () => {
    if (!committed) process.exit(EXIT.workLeft);
    if (interruptedAt !== undefined) {
      // A wrapper such as npm passes the same Ctrl-C on a second time.
      if (Date.now() - interruptedAt < REPEAT_MS) return;
      say('Not waiting for the run to stop. `ralph status` shows whether it has.');
      process.exit(EXIT.workLeft);
    }
    interruptedAt = Date.now();
    starting
      .then(() => stop(checkout, say, true))
      .catch((error: Error) => say(`Could not stop the run: ${error.message}`));
  });

  const started = await starting;
  committed = true;
  if (started.joined) {
    tell('Joining the run that is open in this checkout.');
    if (started.ignored.length > 0)
      tell(`It keeps its own ${started.ignored.join(', ')}; \`ralph stop\` it first to change that.`);
    if (started.paused) tell('It is paused: `ralph resume` carries on.');
  }
  if (!detach)
    return follow(
      checkout,
      common,
      'Ctrl-C stops the agent and keeps its work. Closing the terminal leaves the run going.',
      { quiet },
    );

  return detached(checkout, common);
}

async function rehearse({ json }: Common, options: RunOptions): Promise<number> {
  const ready = await preflight(options);
  const { spec, plan, setup, warnings } = ready;
  const order = plannedOrder(plan.graph).slice(0, spec.limits.iterations ?? undefined);
  if (json) {
    const {
      providers: [provider],
      branch,
      projectCheck,
      limits,
    } = spec;
    const tasks = order.map(({ id, title, verify }) => ({ id, title, verify }));
    printJson({
      event: 'dry_run',
      plan: spec.files.plan.path,
      provider: provider.name,
      model: provider.model,
      branch,
      projectCheck,
      setup,
      limits,
      tasks,
      warnings,
    });
    return EXIT.done;
  }
  print(
    ...preflightLines(ready),
    ...warnings.map((warning) => `${paint('yellow', '!')} ${plain(warning)}`),
    order.length > 0
      ? '\nWould run, in this order:'
      : spec.options.plan
        ? '\nNo task can run.'
        : '\nWould write a plan first.',
    ...order.map(
      (task) =>
        `  ${paint('bold', task.id)} ${oneLine(task.title, 100)}${task.verify ? paint('dim', `  (${oneLine(task.verify, 100)})`) : ''}`,
    ),
  );
  return EXIT.done;
}
