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
import { cleanup, conversation, files } from '../shared/activities.ts';
import { isCancelled } from '../shared/cancellation.ts';
import { historyIsLong } from '../shared/history.ts';
import { answeredSignal } from '../shared/messages.ts';

/** A waiting workflow keeps a worker alive. The question stays on disk, and can still be answered later. */
const LONGEST_WAIT = '1 day';

/**
 * The built-in agent's work on one request. Each model call and each tool call is an activity. The messages
 * stay on disk, and each activity returns the next move.
 */
export async function agent(ref: ConversationRef): Promise<void> {
  let answered = false;
  setHandler(
    answeredSignal,
    () => {
      answered = true;
    },
    { description: 'Makes the agent look for an answer in its transcript.' },
  );
  try {
    let { move } = await files().readConversation(ref);
    // A cancellation does not carry over through continue-as-new, so handle it first.
    while (move.kind !== 'end' && (!historyIsLong() || isCancelled())) {
      if (move.kind === 'wait') {
        setCurrentDetails('Waiting for an answer.');
        if (!(await condition(() => answered, LONGEST_WAIT))) return;
        setCurrentDetails('');
        answered = false;
      }
      ({ move } = await (move.kind === 'wait' ? files().readConversation(ref) : makeMove(move, ref)));
    }
    if (move.kind === 'end') return;
  } catch (error) {
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => cleanup.endConversation(ref));
    throw error;
  }
  await continueAsNew<typeof agent>(ref);
}

async function makeMove(
  move: Extract<Move, { kind: 'think' | 'compact' | 'use' }>,
  ref: ConversationRef,
): Promise<ConversationProgress> {
  if (move.kind === 'compact') return conversation.compact(ref);
  if (move.kind === 'think')
    return conversation.callModel.executeWithOptions({ summary: `Turn ${move.turn}` }, [
      { ...ref, turn: move.turn },
    ]);
  const results = await Promise.all(
    move.calls.map(({ index, name }) =>
      conversation.useTool.executeWithOptions({ summary: escapeMarkdown(name) }, [
        { ...ref, at: move.at, index },
      ]),
    ),
  );
  // The call that ended last has seen the results of the others, so its move is the right one.
  return results.reduce((latest, one) => (one.entries > latest.entries ? one : latest));
}
