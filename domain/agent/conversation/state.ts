import { addUsage, NO_USAGE, tokensOf, type Usage } from '../../run/usage.ts';
import {
  isSettled,
  type Question,
  type ReplyPart,
  type RequestEnd,
  type ToolResult,
  type TranscriptEntry,
  textOf,
} from './entries.ts';
import { kindOf } from './tools.ts';

export const CHARACTERS_PER_TOKEN = 4;
/** An estimate for the system prompt and tool definitions, used until the vendor reports a real count. */
const OVERHEAD_TOKENS = 3000;

export interface ToolCall {
  id: string;
  name: string;
  input: string;
  /** The model did not make this call. A final text reply after changes is treated as `declare_done`. */
  implied?: true;
  begun?: Extract<TranscriptEntry, { type: 'begun' }>;
  question?: Question;
  answer?: string;
  result?: ToolResult;
}

/**
 * A model reply together with its tool calls' results. They form one item so that compaction cannot separate
 * them.
 */
export interface Turn {
  /** The index of the reply among the transcript's entries. */
  at: number;
  parts: ReplyPart[];
  calls: ToolCall[];
  /** The reply was truncated at the output limit. */
  cut: boolean;
  /** The turns before this one have since been replaced by a summary. */
  outlived: boolean;
  checkpointed: boolean;
}

export type ContextItem = Turn | { said: string };

export const isTurn = (item: ContextItem | undefined): item is Turn => item !== undefined && 'parts' in item;

/**
 * The state of the latest request. The counters of failures, reads and edits count consecutive occurrences.
 */
const NEW_STRETCH = {
  turns: 0,
  usage: NO_USAGE as Usage,
  spentMs: 0,
  setbacks: 0,
  overflows: 0,
  empties: 0,
  failedEdits: 0,
  failedTests: 0,
  readingTurns: 0,
  untestedEdits: 0,
  changed: false,
  /** The checks have passed since the last change. */
  green: false,
  /** The next turn is a reasoning pass. */
  reasoning: false,
  nudged: false,
  compacted: false,
  end: null as RequestEnd | null,
};

/** The state of a conversation, computed from its transcript entries. */
export class ConversationState {
  items: ContextItem[] = [];
  stretch = { ...NEW_STRETCH };
  /** The estimated size of the next model call, in tokens. */
  tokens = OVERHEAD_TOKENS;
  private request: ContextItem = { said: '' };

  /** Builds the state from a whole transcript, skipping the entries that rewinds have undone. */
  static of(entries: readonly TranscriptEntry[]): ConversationState {
    const live: [TranscriptEntry, number][] = [];
    for (let at = entries.length - 1; at >= 0; at--) {
      const entry = entries[at] as TranscriptEntry;
      if (entry.type === 'rewind') at = Math.min(entry.to, at);
      else live.push([entry, at]);
    }
    const state = new ConversationState();
    for (const [entry, at] of live.reverse()) state.take(entry, at);
    return state;
  }

  /** The last turn, or undefined if a message has been added after it. */
  get turn(): Turn | undefined {
    const last = this.items.at(-1);
    return isTurn(last) ? last : undefined;
  }

  get question(): Question | undefined {
    return this.turn?.calls.find((call) => call.answer === undefined && !call.result)?.question;
  }

  /** Updates the state with the entry at index `at` of the transcript. */
  take(entry: TranscriptEntry, at: number): void {
    const { stretch } = this;
    const call = 'call' in entry ? this.turn?.calls[entry.call] : undefined;
    if ('ms' in entry) stretch.spentMs += entry.ms;
    if (entry.type === 'reply' || entry.type === 'summary')
      stretch.usage = addUsage(stretch.usage, entry.usage);

    if (entry.type === 'request') this.begin(entry.text);
    else if (entry.type === 'nudge') this.takeNudge(entry);
    else if (entry.type === 'reply') this.takeReply(entry, at);
    else if (entry.type === 'summary') this.takeSummary(entry);
    else if (entry.type === 'setback') stretch[entry.overflow ? 'overflows' : 'setbacks']++;
    else if (entry.type === 'end') this.takeEnd(entry);
    else if (entry.type === 'checkpoint' && this.turn) this.turn.checkpointed = true;
    else if (call && entry.type === 'begun') call.begun = entry;
    else if (call && entry.type === 'question') call.question = entry;
    else if (call && entry.type === 'answer') call.answer = entry.text;
    else if (call && entry.type === 'result') this.takeResult(call, entry);
    if (entry.type === 'setback' && entry.overflow) stretch.compacted = false;
  }

  private say(said: string): ContextItem {
    const item = { said };
    this.items.push(item);
    this.tokens += said.length / CHARACTERS_PER_TOKEN;
    return item;
  }

  private begin(text: string): void {
    const { changed, end } = this.stretch;
    this.stretch = { ...NEW_STRETCH, changed: changed && !isSettled(end) };
    if (text) this.request = this.say(text);
    else if (end && !this.question) this.say('Continue.');
  }

  private takeEnd(end: RequestEnd): void {
    this.stretch.end = end;
    // Drop a request that overflowed the context on its own, or every later request would overflow too.
    if (this.stretch.overflows === 0 || this.stretch.turns > 0) return;
    this.items = this.items.filter((item) => item !== this.request);
    this.tokens = OVERHEAD_TOKENS + sizeOf(this.items);
  }

  private takeNudge({ kind, text }: Extract<TranscriptEntry, { type: 'nudge' }>): void {
    this.say(text);
    Object.assign(
      this.stretch,
      { nudged: true },
      kind === 'reason' && { reasoning: true, failedEdits: 0, failedTests: 0 },
      kind === 'edit' && { readingTurns: 0 },
      kind === 'test' && { untestedEdits: 0 },
    );
  }

  private takeReply({ parts, usage, cut }: Extract<TranscriptEntry, { type: 'reply' }>, at: number): void {
    const { stretch } = this;
    const said = textOf(parts).trim();
    const calls: ToolCall[] = parts.flatMap((part) => (part.type === 'call' ? { ...part } : []));
    const empty = !said && calls.length === 0;
    if (said && !cut && calls.length === 0 && stretch.changed)
      calls.push({ id: '', name: 'declare_done', input: JSON.stringify({ summary: said }), implied: true });
    if (!empty) this.items.push({ at, parts, calls, cut, outlived: false, checkpointed: false });
    this.tokens = tokensOf(usage);
    const onlyReads = calls.length > 0 && calls.every(({ name }) => kindOf(name) === 'read');
    Object.assign(stretch, {
      setbacks: 0,
      overflows: 0,
      reasoning: false,
      nudged: false,
      compacted: false,
      turns: stretch.turns + 1,
      empties: empty ? stretch.empties + 1 : 0,
      readingTurns: onlyReads ? stretch.readingTurns + 1 : 0,
    });
  }

  private takeResult(call: ToolCall, result: ToolResult): void {
    const { stretch } = this;
    const { effect, failed, output } = result;
    call.result = result;
    this.tokens += output.length / CHARACTERS_PER_TOKEN;
    if (effect === 'edited' || effect === 'ran') stretch.green = false;
    if (effect === 'edited')
      Object.assign(stretch, { changed: true, failedEdits: 0, untestedEdits: stretch.untestedEdits + 1 });
    if (effect === 'missed') stretch.failedEdits++;
    if (effect === 'tested')
      Object.assign(stretch, {
        green: !failed,
        untestedEdits: 0,
        failedTests: failed ? stretch.failedTests + 1 : 0,
      });
  }

  /** Counts the items before the last `kept` turns. */
  olderThan(kept: number): number {
    const turns = this.items.flatMap((item, index) => (isTurn(item) ? index : []));
    return turns[Math.max(turns.length - kept, 0)] ?? (turns.at(-1) ?? -1) + 1;
  }

  /** Replaces older items with the summary. The user's request is always kept in full. */
  private takeSummary({ text, kept }: Extract<TranscriptEntry, { type: 'summary' }>): void {
    const recent = this.items.slice(this.olderThan(kept));
    for (const turn of recent.filter(isTurn)) turn.outlived = true;
    const summary = { said: `The conversation so far, in summary:\n\n${text}` };
    this.items = [...(recent.includes(this.request) ? [] : [this.request]), summary, ...recent];
    this.tokens = OVERHEAD_TOKENS + sizeOf(this.items);
    this.stretch.compacted = true;
  }
}

/** Estimates a value's size in tokens. */
export const sizeOf = (value: unknown): number => JSON.stringify(value).length / CHARACTERS_PER_TOKEN;
