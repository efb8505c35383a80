import { join } from 'node:path';
import type { RequestOutcome, TranscriptEntry } from '../../../domain/agent/conversation/entries.ts';
import { nextMove } from '../../../domain/agent/conversation/moves.ts';
import { type ConversationSpec, conversationSpecSchema } from '../../../domain/agent/conversation/spec.ts';
import type { ConversationState } from '../../../domain/agent/conversation/state.ts';
import { JsonFile } from '../../../workspace/files.ts';
import { registerProjectSecrets } from '../../../workspace/secrets/known.ts';
import { discardBaseline } from '../../../workspace/store/changes/commands.ts';
import { Transcript } from '../../../workspace/store/conversation/transcript.ts';
import type { ConversationProgress } from '../../contract.ts';
import { changeLogOf, undoOfRequest } from './checkpoints.ts';

export const specFile = (folder: string): JsonFile<ConversationSpec> =>
  new JsonFile(join(folder, 'conversation.json'), conversationSpecSchema);

/** The state shared by one conversation's activities. All of it can be rebuilt from disk. */
export class Conversation {
  readonly transcript: Transcript;

  /** `changed` is called after each new entry. */
  constructor(
    public spec: ConversationSpec,
    private readonly changed: () => void = () => {},
  ) {
    registerProjectSecrets(spec.bounds.checkout);
    this.transcript = new Transcript(spec.files.transcript, spec.files.log);
  }

  get state(): ConversationState {
    return this.transcript.state;
  }

  add(entry: TranscriptEntry): void {
    this.transcript.add(entry);
    this.changed();
  }

  end(outcome: RequestOutcome, answer = ''): void {
    const { end, usage } = this.state.requestState;
    if (end) return;
    const log = changeLogOf(this.spec);
    this.add({
      type: 'end',
      outcome,
      answer,
      usage,
      undo: log && undoOfRequest(log, this.spec.id, this.transcript.entries),
    });
    if (log) discardBaseline(log);
  }

  /** Returns the time left for this request in milliseconds, capped at `maxMs`. */
  timeLeft(maxMs: number): number {
    const { timeMs } = this.spec.allowance;
    return Math.max(
      Math.ceil(Math.min(maxMs, (timeMs ?? maxMs) - (timeMs === null ? 0 : this.state.requestState.spentMs))),
      1,
    );
  }

  /** Returns the workflow's next action. If the request is over, records its end first. */
  progress(): ConversationProgress {
    this.transcript.catchUp();
    const move = nextMove(this.state, this.spec);
    if (move.kind === 'conclude') this.end(move.outcome, move.answer);
    return {
      move: move.kind === 'conclude' ? { kind: 'end' } : move,
      entries: this.transcript.entries.length,
    };
  }
}

/** A conversation, with the cancellation signal of the activity that is working on it. */
export interface ConversationJob {
  conversation: Conversation;
  signal: AbortSignal;
}
