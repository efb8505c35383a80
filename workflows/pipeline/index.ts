import { CancellationScope, continueAsNew, isCancellation } from '@temporalio/workflow';
import { entered, type PipelineState } from '../../domain/pipeline/pipeline.ts';
import { awaitsPerson, type Ending, STOPPED } from '../../domain/run/stop-reason.ts';
import { handleMessages } from '../loop/commands.ts';
import { awaitPerson, conclude, historyIsLong, settle, sleepUntil } from '../loop/lifecycle.ts';
import { Run } from '../loop/run.ts';
import { trusted } from '../shared/activities.ts';
import { failureEnding } from '../shared/failure.ts';
import type { LoopInput } from '../shared/messages.ts';
import { PHASE_HANDLERS } from './phases.ts';

/** Scaffold → loop → review ⟲ fix → publish, or some of these alone. Its state is a run's, which it lends to the loop. */
export async function pipeline(input: LoopInput): Promise<Ending> {
  const run = new Run(trusted(input, "the workflow's input"));
  handleMessages(run);

  let ending: Ending | undefined;
  try {
    do ending = await advance(run);
    while (!ending && !historyIsLong());
  } catch (error) {
    ending = isCancellation(error) ? STOPPED : failureEnding(error, true);
  }
  if (ending) conclude(run, ending);
  await settle(run, ending);
  return ending ?? continueAsNew<typeof pipeline>(run.toInput());
}

/** Runs the present phase. Every phase may be run again, and then repeats no agent's call that was answered. */
async function advance(run: Run): Promise<Ending | undefined> {
  run.nudged = false;
  const { stopping, paused, ending } = run.state;
  const { phase } = run.state.pipeline as PipelineState;
  if (stopping || CancellationScope.current().consideredCancelled) return STOPPED;
  if (ending) return wait(run, ending);
  // The loop serves some requests during a pause.
  if (paused && phase !== 'loop') return sleepUntil(run, null);

  const turn = await PHASE_HANDLERS[phase](run, run.state.pipeline as PipelineState);
  if (turn === 'again') return undefined;
  if (typeof turn === 'object' && 'reason' in turn) {
    if (!awaitsPerson(turn)) return turn;
    // A request that came while the phase ran may have settled it already.
    const closed = run.nudged ? undefined : await wait(run, turn);
    // Whatever a person does about tasks that were left, or about the review's findings, the loop takes up.
    const { route, approved } = run.state.pipeline as PipelineState;
    const back = (phase === 'end' || phase === 'review') && approved !== phase && route.includes('loop');
    if (!closed && back) run.update(entered(run.state, 'loop', Date.now()));
    return closed;
  }
  const state = entered(run.state, turn === 'next' ? { after: phase } : turn, Date.now());
  run.update(state, [{ event: 'phase', phase: (state.pipeline as PipelineState).phase }]);
  return undefined;
}

/** Only a whole pipeline stays open for a person; a command that runs some of its phases is simply given again. */
async function wait(run: Run, ending: Ending): Promise<Ending | undefined> {
  if (run.state.pipeline?.job === 'pipeline') return awaitPerson(run, ending);
  return { ...ending, reason: 'error', next: ending.next.replace('`ralph resume`', 'this command again') };
}
