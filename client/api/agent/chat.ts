import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { undoOfRequest } from '../../../activities/agents/builtin/checkpoints.ts';
import { specFile } from '../../../activities/agents/builtin/conversation.ts';
import type { ConversationRef } from '../../../activities/contract.ts';
import type { RequestUndo, TranscriptEntry } from '../../../domain/agent/conversation/entries.ts';
import { UserError } from '../../../domain/errors.ts';
import { escapeMarkdown, oneLine } from '../../../domain/text.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { isServed, startLock, workerLog } from '../../../worker/supervisor/records.ts';
import { FORMAT_MEMO } from '../../../worker/upgrade/format.ts';
import { answeredSignal } from '../../../workflows/shared/messages.ts';
import type { Transcript } from '../../../workspace/store/conversation/transcript.ts';
import { ensureEngine, ensureWorker, type Say, WORKFLOW_TASK_TIMEOUT, withClient } from '../run/runtime.ts';
import { Approvals, isAlways } from './approvals.ts';
import type { PreparedSession } from './prepare.ts';
import type { AgentSession } from './sessions.ts';

const POLL_MS = 20;
const POLLS_PER_HEALTH_CHECK = 100;
/** Slightly longer than it takes for the lock of a killed command to expire. */
const LOCK_TIMEOUT_MS = 7000;
const LONGEST_REQUEST = 4 << 20;

const deepestCause = (error: Error): string =>
  error.cause instanceof Error ? deepestCause(error.cause) : error.message;

/**
 * The user's side of a session. Messages are written to the transcript, and Temporal only gets a signal that
 * there is a new one.
 */
export class Chat {
  readonly transcript: Transcript;
  readonly approvals = new Approvals();
  private seen: number;

  /** @internal */
  constructor(
    readonly session: AgentSession,
    private readonly client: Client,
    private readonly serve: () => Promise<void>,
  ) {
    this.transcript = session.transcript();
    this.seen = this.transcript.entries.length;
  }

  /** True if a request is in progress, or was interrupted before it ended. */
  get unfinished(): boolean {
    return this.transcript.entries.length > 0 && !this.transcript.state.requestState.end;
  }

  /** How to undo the current request so far, or undefined if it has changed no file. */
  get undo(): RequestUndo | undefined {
    return undoOfRequest(this.session.changeLog, this.session.id, this.transcript.entries);
  }

  private get handle() {
    return this.client.workflow.getHandle(this.session.checkout.workflowId);
  }

  /** Starts a request. With empty text, the agent continues from where the last request ended. */
  async request(text: string): Promise<void> {
    if (text.length > LONGEST_REQUEST)
      throw new UserError(
        `A request is at most ${LONGEST_REQUEST >> 20} MB.`,
        'Put the text in a file, and mention the file in the request.',
      );
    this.transcript.add({ type: 'request', text });
    await this.start('TERMINATE_EXISTING');
  }

  /** Keeps `follow` from yielding the entries that have been added so far. */
  skipNewEntries(): void {
    this.transcript.catchUp();
    this.seen = this.transcript.entries.length;
  }

  /** Starts the model's context afresh. Earlier requests can still be undone. */
  clear(): void {
    if (this.transcript.entries.length > 0) this.transcript.add({ type: 'clear' });
    this.skipNewEntries();
  }

  resume(): Promise<void> {
    return this.start('USE_EXISTING');
  }

  async answer(text: string): Promise<void> {
    const { question } = this.transcript.state;
    const always = question?.confirms && isAlways(text);
    if (always) this.approvals.add(question);
    if (question) this.transcript.add({ type: 'answer', call: question.call, text: always ? 'y' : text });
    await this.resume();
  }

  async interrupt(): Promise<void> {
    await this.handle.cancel();
  }

  private async start(workflowIdConflictPolicy: 'USE_EXISTING' | 'TERMINATE_EXISTING'): Promise<void> {
    const { id, folder, checkout } = this.session;
    const input: ConversationRef = { runId: null, folder, id };
    await this.serve();
    await this.client.workflow.signalWithStart('agent', {
      workflowId: checkout.workflowId,
      taskQueue: checkout.workflowId,
      workflowIdConflictPolicy,
      args: [input],
      memo: FORMAT_MEMO,
      signal: answeredSignal.name,
      signalArgs: [],
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
      staticSummary: escapeMarkdown(`The session ${id} of the built-in agent`),
    });
  }

  /**
   * Yields new transcript entries until the request ends. Also stops when the agent asks a question, unless
   * `toTheEnd` is set.
   */
  async *follow({ toTheEnd = false } = {}): AsyncGenerator<TranscriptEntry> {
    const { transcript } = this;
    for (let poll = 1; ; poll++) {
      const lost = poll % POLLS_PER_HEALTH_CHECK === 0 && (await this.checkHealth());
      transcript.catchUp();
      while (this.seen < transcript.entries.length) yield transcript.entries[this.seen++] as TranscriptEntry;
      // Wait for the workflow to complete, or the next request would terminate it.
      if (transcript.state.requestState.end)
        return void (await Promise.race([this.handle.result().catch(() => {}), sleep(1000)]));
      if (transcript.state.question && !toTheEnd) return;
      if (lost) throw new UserError(lost, `Resume with \`ralph agent --resume ${this.session.id}\`.`);
      await sleep(POLL_MS);
    }
  }

  private async checkHealth(): Promise<string | undefined> {
    const { checkout } = this.session;
    if (!isServed(checkout)) return `The session's worker has stopped; see ${workerLog(checkout)}.`;
    const { describeOpen } = await import('../../../worker/local/open-run.ts');
    const open = await this.client
      .withDeadline(Date.now() + 500, () => describeOpen(this.client, checkout.workflowId))
      .catch(() => true);
    if (open) return undefined;
    const cause = await this.handle.result().then(() => undefined, deepestCause);
    return `The session's workflow has ended${cause ? `: ${oneLine(cause, 400)}` : '.'}`;
  }
}

/**
 * Calls `work` with a chat while holding the session's lock. The lock keeps the session's worker alive
 * between requests, and stops other terminals from using the session.
 */
export async function withChat<Result>(
  { session, spec }: PreparedSession,
  say: Say,
  work: (chat: Chat) => Promise<Result>,
): Promise<Result> {
  const { home, checkout } = session;
  home.create();
  return withLock(
    startLock(checkout),
    async () => {
      session.save();
      specFile(home.path(session.folder)).write(spec);
      const external = await ensureEngine(home, say);
      await ensureWorker(checkout, external, true);
      const serve = async (): Promise<void> => ensureWorker(checkout, await ensureEngine(home, say), false);
      return withClient(home, external, async (client) => {
        const { migrateOpenWorkflow } = await import('../../../worker/upgrade/local.ts');
        await migrateOpenWorkflow(client, checkout);
        return work(new Chat(session, client, serve));
      });
    },
    LOCK_TIMEOUT_MS,
  );
}
