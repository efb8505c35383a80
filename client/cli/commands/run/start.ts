import { resolve } from 'node:path';
import { checkoutForRun } from '../../../api/context.ts';
import { EXIT } from '../../../api/errors.ts';
import { oneLine } from '../../../api/format/index.ts';
import { agentOf, branchJob } from '../../../api/pipeline/single-phase.ts';
import type { RunSubject } from '../../../api/pipeline/start.ts';
import { describeReviewNeeds } from '../../../api/preflight/agents/review.ts';
import { planDryRun } from '../../../api/preflight/dry-run.ts';
import { preflightRows } from '../../../api/preflight/summary.ts';
import { stop } from '../../../api/run/control.ts';
import { startRun } from '../../../api/run/start.ts';
import type { RunOptions } from '../../../api/types.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { detached, follow } from '../../output/follow.ts';
import { labelled, paint, plain, print, printJson, say } from '../../output/terminal.ts';

const REPEAT_MS = 2000;

export type RunFlags = Omit<RunOptions, 'cwd' | 'plan' | 'job'> & {
  all?: boolean;
  detach?: boolean;
  dryRun?: boolean;
  harness?: string;
  deepseek?: boolean;
};

export function optionsOf(
  { cwd }: GlobalOptions,
  what: RunSubject,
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

/** Starts a run on this machine or on a team's workers, or only describes it for --dry-run. */
export async function start(globals: GlobalOptions, what: RunSubject, flags: RunFlags): Promise<number> {
  const options = optionsOf(globals, what, flags);
  if (globals.remote) return (await import('./start-remote.ts')).startOnTeamWorkers(globals, options, flags);
  return flags.dryRun ? showDryRun(globals, options) : runAndFollow(globals, options, !!flags.detach);
}

export async function run(
  globals: GlobalOptions,
  plan: string | undefined,
  { review, force, ...flags }: RunFlags & { review?: boolean; force?: boolean },
): Promise<number> {
  if (review && !flags.dryRun) {
    const { provider = flags.harness, model, agentCommand, sandbox } = flags;
    const checkout = checkoutOf(globals);
    const options = {
      ...(await branchJob(checkout, globals.cwd, 'review', {})),
      ...agentOf(checkout, { provider, model, agentCommand, sandbox }),
    };
    const verdict = await runAndFollow(globals, options, false, { quiet: true });
    if (verdict !== EXIT.done && !(force && verdict === EXIT.needsPerson)) return verdict;
  }
  return start(globals, plan === undefined ? {} : { plan }, flags);
}

/**
 * Starts or joins a run on this machine and, unless `detach` is set, shows it until it ends. `quiet` omits
 * the summary of a successful run, for a run that is one step of a larger command.
 */
export async function runAndFollow(
  globals: GlobalOptions,
  options: RunOptions,
  detach: boolean,
  { quiet = false } = {},
): Promise<number> {
  const checkout = checkoutForRun(options);
  const inform = globals.json ? say : print;
  let committed = false;
  const starting = startRun(options, {
    say,
    ready(ready) {
      committed = true;
      if (!checkout.isSideJob) for (const line of [...labelled(preflightRows(ready)), '']) inform(line);
    },
  });

  let interruptedAt: number | undefined;
  process.removeAllListeners('SIGINT');
  process.on('SIGINT', () => {
    if (!committed) process.exit(EXIT.workLeft);
    if (interruptedAt !== undefined) {
      // Ignore a quick repeat, because a wrapper such as npm forwards the same Ctrl-C again.
      if (Date.now() - interruptedAt < REPEAT_MS) return;
      say('Exiting without waiting for the run to stop. Check on it with `ralph status`.');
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
    inform('Joining the run that is open in this checkout.');
    if (started.ignored.length > 0)
      inform(`It keeps its own ${started.ignored.join(', ')}; \`ralph stop\` it first to change that.`);
    if (started.paused) inform('The run is paused. Continue it with `ralph resume`.');
  }
  if (!detach)
    return follow(
      checkout,
      globals,
      'Ctrl-C stops the agent and keeps its work. Closing the terminal leaves the run going.',
      { quiet, joined: started.joined },
    );

  return detached(checkout, globals);
}

async function showDryRun({ json }: GlobalOptions, options: RunOptions): Promise<number> {
  const { ready, order } = await planDryRun(options);
  const { spec, setup, warnings } = ready;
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
      review: describeReviewNeeds(ready.plan, { enabled: spec.reviewEnabled, each: spec.reviewEach }),
      setup,
      limits,
      tasks,
      warnings,
    });
    return EXIT.done;
  }
  print(
    ...labelled(preflightRows(ready)),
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
