import { CancellationScope, startChild, workflowInfo } from '@temporalio/workflow';
import type { Command } from '../../domain/run/commands.ts';
import type { Ending } from '../../domain/run/stop-reason.ts';
import { take } from '../loop/commands.ts';
import { announce } from '../loop/hooks.ts';
import type { loop } from '../loop/index.ts';
import type { Run } from '../loop/run.ts';
import { trusted } from '../shared/activities.ts';
import { attributes } from '../shared/ui-labels.ts';

/** Lends the run's state to the loop, and passes requests on to it. One that it closed too soon for is applied afterwards. */
export async function runLoop(run: Run, round: number): Promise<Ending> {
  await announce(run);
  const { workflowId, taskTimeoutMs } = workflowInfo();
  const starting = startChild<typeof loop>('loop', {
    workflowId: `${workflowId}/loop-${round}`,
    args: [run.toInput()],
    workflowTaskTimeout: taskTimeoutMs,
    staticSummary: round === 1 ? 'The plan' : `The plan, round ${round}`,
    typedSearchAttributes: run.project === null ? [] : attributes({ RalphProject: run.project }),
  });

  const missed: Command[] = [];
  let relayed: Promise<unknown> = Promise.resolve();
  run.relay = (request) => {
    const { kind, ...input } = request;
    const send = (): Promise<void> =>
      CancellationScope.nonCancellable(async () => (await starting).signal(kind, input));
    relayed = relayed.then(send).catch(() => missed.push(request));
  };
  try {
    const { handedBack, ...ending } = trusted(await (await starting).result(), "the loop's result");
    if (handedBack) run.takeBack(handedBack);
    return ending;
  } finally {
    run.relay = undefined;
    await relayed;
    for (const request of missed) take(run, request);
  }
}
