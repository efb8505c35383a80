import {
  CancellationScope,
  condition,
  continueAsNew,
  isCancellation,
  setCurrentDetails,
  setHandler,
} from '@temporalio/workflow';
import type { ConversationProgress, ConversationRef } from '../../activities/contract.ts';
import type { Move } from '../../domain/agent/conversation/moves.ts';
import { escapeMarkdown } from '../../domain/text.ts';
import { historyIsLong } from '../loop/lifecycle.ts';
import { perform, performLocally, trusted } from '../shared/activities.ts';
import { answeredSignal } from '../shared/messages.ts';

/** A waiting workflow keeps a worker alive. The question stays on disk, to be answered at any time. */
const LONGEST_WAIT = '1 day';

/**
 * The built-in agent's work on one request, in which each model call and each tool call is an activity.
 * The messages are on disk, and each activity returns the move that follows from them.
 */
export async function agent(input: ConversationRef): Promise<void> {
  const conversation = trusted(input, "the workflow's input");
  let answered = false;
  setHandler(
    answeredSignal,
    () => {
      answered = true;
    },
    { description: 'Has it look for an answer on disk.' },
  );
  const look = (): Promise<ConversationProgress> =>
    (conversation.lease ? perform : performLocally)('lookAtConversation', 'What is next', conversation);

  try {
    let { move } = await look();
    while (move.kind !== 'end' && (!historyIsLong() || CancellationScope.current().consideredCancelled)) {
      if (move.kind === 'wait') {
        setCurrentDetails('Waiting for an answer.');
        if (!(await condition(() => answered, LONGEST_WAIT))) return;
        setCurrentDetails('');
        answered = false;
      }
      ({ move } = await (move.kind === 'wait' ? look() : make(move, conversation)));
    }
    if (move.kind === 'end') return;
  } catch (error) {
    if (isCancellation(error))
      await CancellationScope.nonCancellable(() =>
        perform('endConversation', 'End what it runs', conversation),
      );
    throw error;
  }
  await continueAsNew<typeof agent>(conversation);
}

async function make(
  move: Extract<Move, { kind: 'think' | 'compact' | 'use' }>,
  conversation: ConversationRef,
): Promise<ConversationProgress> {
  if (move.kind === 'think')
    return perform('callModel', `Turn ${move.turn}`, { ...conversation, turn: move.turn });
  if (move.kind === 'compact') return perform('compact', 'Sum up earlier turns', conversation);
  const results = await Promise.all(
    move.calls.map(({ index, name }) =>
      perform('useTool', escapeMarkdown(name), { ...conversation, at: move.at, index }),
    ),
  );
  // The call that ended last has seen the results of the others.
  return results.reduce((latest, one) => (one.entries > latest.entries ? one : latest));
}
