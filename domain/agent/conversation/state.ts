import { addUsage, NO_USAGE, tokensOf, type Usage } from '../../run/spending/usage.ts';
import {
  type CheckSummary,
  liveEntries,
  type Question,
  type ReplyPart,
  type RequestEnd,
  ranToCompletion,
  type ToolResult,
  type TranscriptEntry,
  textOf,
} from './entries.ts';
import { failsOnlyAsBefore, mayBeTheGoal } from './old-failures.ts';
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
  followsSummary: boolean;
  checkpointed: boolean;
}

export type ContextItem = Turn | { message: string };

export const isTurn = (item: ContextItem | undefined): item is Turn => item !== undefined && 'parts' in item;

/**
 * The state of the latest request. The counters of failures, reads and edits count consecutive occurrences.
 */
const NEW_REQUEST_STATE = {
  turns: 0,
  usage: NO_USAGE as Usage,
  spentMs: 0,
  retries: 0,
  overflows: 0,
  emptyReplies: 0,
  failedEdits: 0,
  failedTests: 0,
  readingTurns: 0,
  untestedEdits: 0,
  changed: false,
  /** The checks have passed since the last change. */
  checksPassed: false,
  /** The checks' result before the first change. */
  baseline: undefined as CheckSummary | undefined,
  /** The next turn is a reasoning pass. */
  reasoning: false,
  reminded: false,
  compacted: false,
  end: null as RequestEnd | null,
};

/** The state of a conversation, computed from its transcript entries. */
export class ConversationState {
  items: ContextItem[] = [];
  requestState = { ...NEW_REQUEST_STATE };
  /** The estimated size of the next model call, in tokens. */
  tokens = OVERHEAD_TOKENS;
  /** The latest run of the checks, in any request. */
  lastChecks: CheckSummary | undefined;
  private request = { message: '' };

  /** Builds the state from a whole transcript, skipping the entries that rewinds have undone. */
  static of(entries: readonly TranscriptEntry[]): ConversationState {
    const state = new ConversationState();
    for (const [entry, at] of liveEntries(entries)) state.apply(entry, at);
    return state;
  }

  /** The last turn, or undefined if a message has been added after it. */
  get turn(): Turn | undefined {
    const last = this.items.at(-1);
    return isTurn(last) ? last : undefined;
  }

  get requestText(): string {
    return this.request.message;
  }

  get question(): Question | undefined {
    return this.turn?.calls.find((call) => call.answer === undefined && !call.result)?.question;
  }

  /** Updates the state with the entry at index `at` of the transcript. */
  apply(entry: TranscriptEntry, at: number): void {
    const { requestState } = this;
    const call = 'call' in entry ? this.turn?.calls[entry.call] : undefined;
    if ('ms' in entry) requestState.spentMs += entry.ms;
    if (entry.type === 'reply' || entry.type === 'summary')
      requestState.usage = addUsage(requestState.usage, entry.usage);

    if (entry.type === 'request') this.applyRequest(entry.text);
    else if (entry.type === 'nudge') this.applyReminder(entry);
    else if (entry.type === 'reply') this.applyReply(entry, at);
    else if (entry.type === 'summary') this.applySummary(entry);
    else if (entry.type === 'setback') requestState[entry.overflow ? 'overflows' : 'retries']++;
    else if (entry.type === 'end') this.applyEnd(entry);
    else if (entry.type === 'clear') this.applyClear();
    else if (entry.type === 'context') this.applyContext(entry.items as ContextItem[]);
    else if (entry.type === 'baseline') this.applyChecks(entry.checks);
    else if (entry.type === 'checkpoint' && this.turn) this.turn.checkpointed = true;
    else if (call && entry.type === 'begun') call.begun = entry;
    else if (call && entry.type === 'question') call.question = entry;
    else if (call && entry.type === 'answer') call.answer = entry.text;
    else if (call && entry.type === 'result') this.applyResult(call, entry);
    if (entry.type === 'setback' && entry.overflow) requestState.compacted = false;
  }

  private applyClear(): void {
    this.items = [];
    this.tokens = OVERHEAD_TOKENS;
    this.requestState.changed = false;
  }

  private applyContext(items: readonly ContextItem[]): void {
    this.items = [...items];
    this.tokens = OVERHEAD_TOKENS + estimateTokens(items);
  }

  private applyChecks(checks: CheckSummary): void {
    this.lastChecks = checks;
    if (!this.requestState.changed) this.requestState.baseline = checks;
  }

  private addMessage(message: string): { message: string } {
    const item = { message };
    this.items.push(item);
    this.tokens += message.length / CHARACTERS_PER_TOKEN;
    return item;
  }

  private applyRequest(text: string): void {
    const { changed, baseline, end } = this.requestState;
    const hasUnfinishedWork = changed && !ranToCompletion(end);
    this.requestState = { ...NEW_REQUEST_STATE, ...(hasUnfinishedWork && { changed, baseline }) };
    if (text) this.request = this.addMessage(text);
    else if (end && !this.question) this.addMessage('Continue.');
  }

  private applyEnd(end: RequestEnd): void {
    this.requestState.end = end;
    // Drop a request that overflowed the context on its own, or every later request would overflow too.
    if (this.requestState.overflows === 0 || this.requestState.turns > 0) return;
    this.items = this.items.filter((item) => item !== this.request);
    this.tokens = OVERHEAD_TOKENS + estimateTokens(this.items);
  }

  private applyReminder({ kind, text }: Extract<TranscriptEntry, { type: 'nudge' }>): void {
    this.addMessage(text);
    Object.assign(
      this.requestState,
      { reminded: true },
      kind === 'reason' && { reasoning: true, failedEdits: 0, failedTests: 0 },
      kind === 'edit' && { readingTurns: 0 },
      kind === 'test' && { untestedEdits: 0 },
    );
  }

  private applyReply({ parts, usage, cut }: Extract<TranscriptEntry, { type: 'reply' }>, at: number): void {
    const { requestState } = this;
    const message = textOf(parts).trim();
    const calls: ToolCall[] = parts.flatMap((part) => (part.type === 'call' ? { ...part } : []));
    const empty = !message && calls.length === 0;
    if (message && !cut && calls.length === 0 && requestState.changed)
      calls.push({
        id: '',
        name: 'declare_done',
        input: JSON.stringify({ summary: message }),
        implied: true,
      });
    if (!empty) this.items.push({ at, parts, calls, cut, followsSummary: false, checkpointed: false });
    this.tokens = tokensOf(usage);
    const onlyReads = calls.length > 0 && calls.every(({ name }) => kindOf(name) === 'read');
    Object.assign(requestState, {
      retries: 0,
      overflows: 0,
      reasoning: false,
      reminded: false,
      compacted: false,
      turns: requestState.turns + 1,
      emptyReplies: empty ? requestState.emptyReplies + 1 : 0,
      readingTurns: onlyReads ? requestState.readingTurns + 1 : 0,
    });
  }

  private applyResult(call: ToolCall, result: ToolResult): void {
    const { requestState } = this;
    const { effect, failed, output, checks } = result;
    if (checks) this.applyChecks(checks);
    const isUnrelated =
      checks &&
      failsOnlyAsBefore(requestState.baseline, checks) &&
      !mayBeTheGoal(checks, this.requestText, true);
    call.result = result;
    this.tokens += output.length / CHARACTERS_PER_TOKEN;
    if (effect === 'edited' || effect === 'ran') requestState.checksPassed = false;
    if (effect === 'edited')
      Object.assign(requestState, {
        changed: true,
        failedEdits: 0,
        untestedEdits: requestState.untestedEdits + 1,
      });
    if (effect === 'missed') requestState.failedEdits++;
    if (effect === 'tested')
      Object.assign(requestState, {
        checksPassed: !failed,
        untestedEdits: 0,
        failedTests: failed && !isUnrelated ? requestState.failedTests + 1 : 0,
      });
  }

  /** Counts the items before the last `kept` turns. */
  olderThan(kept: number): number {
    const turns = this.items.flatMap((item, index) => (isTurn(item) ? index : []));
    return turns[Math.max(turns.length - kept, 0)] ?? (turns.at(-1) ?? -1) + 1;
  }

  /** Replaces older items with the summary. The user's request is always kept in full. */
  private applySummary({ text, kept }: Extract<TranscriptEntry, { type: 'summary' }>): void {
    const recent = this.items.slice(this.olderThan(kept));
    for (const turn of recent.filter(isTurn)) turn.followsSummary = true;
    const summary = { message: `The conversation so far, in summary:\n\n${text}` };
    this.items = [...(recent.includes(this.request) ? [] : [this.request]), summary, ...recent];
    this.tokens = OVERHEAD_TOKENS + estimateTokens(this.items);
    this.requestState.compacted = true;
  }
}

export const estimateTokens = (value: unknown): number => JSON.stringify(value).length / CHARACTERS_PER_TOKEN;
