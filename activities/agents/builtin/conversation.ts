import { join } from 'node:path';
import type { RequestOutcome, TranscriptEntry } from '../../../domain/agent/conversation/entries.ts';
import { nextMove } from '../../../domain/agent/conversation/moves.ts';
import { type ConversationSpec, conversationSpecSchema } from '../../../domain/agent/conversation/spec.ts';
import type { ConversationState } from '../../../domain/agent/conversation/state.ts';
import { JsonFile } from '../../../workspace/files.ts';
import { Transcript } from '../../../workspace/store/conversation/transcript.ts';
import type { ConversationProgress } from '../../contract.ts';

export const specFile = (folder: string): JsonFile<ConversationSpec> =>
  new JsonFile(join(folder, 'conversation.json'), conversationSpecSchema);

/** What the activities of one conversation share. All of it can be read from disk again. */
export class Conversation {
  readonly transcript: Transcript;

  /** `changed` is called after each new entry. */
  constructor(
    readonly spec: ConversationSpec,
    private readonly changed: () => void = () => {},
  ) {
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
    const { end, usage } = this.state.stretch;
    if (!end) this.add({ type: 'end', outcome, answer, usage });
  }

  /** What is left of the time for this request, if that is less than `most`. */
  timeLeft(most: number): number {
    const { timeMs } = this.spec.allowance;
    return Math.max(
      Math.ceil(Math.min(most, (timeMs ?? most) - (timeMs === null ? 0 : this.state.stretch.spentMs))),
      1,
    );
  }

  /** Ends the work if it is over. */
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

/** One activity's view of its conversation. */
export interface ConversationJob {
  conversation: Conversation;
  signal: AbortSignal;
}
