import { ApplicationFailure } from '@temporalio/activity';
import { UNSIGNED_INPUT } from '../../../domain/run/signed-payload.ts';
import { createKeyedMutex } from '../../../workspace/process/mutex.ts';
import { discardSteps } from '../../../workspace/process/step.ts';
import { recordCommandChanges } from '../../../workspace/store/changes/commands.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import type { RunContext } from '../../context.ts';
import type {
  Activities,
  ConversationActivities,
  ConversationProgress,
  ConversationRef,
} from '../../contract.ts';
import type { ActivityWrapper } from '../../wrapper.ts';
import { PROVIDERS } from '../providers/index.ts';
import { TranscriptFollower } from '../transcripts/follower.ts';
import { changeLogOf } from './checkpoints.ts';
import { Conversation, type ConversationJob, specFile } from './conversation.ts';

/**
 * The built-in agent's activities. `runOf` finds a conversation's run. The agent's code is loaded only when
 * it is used.
 */
export function conversationActivities(
  checkout: Checkout,
  wrap: ActivityWrapper,
  runOf: (runId: string) => RunContext,
): ConversationActivities & Pick<Activities, 'readConversation' | 'endConversation'> {
  /** Keyed by folder. A folder has one conversation at a time. */
  const open = new Map<string, Conversation>();
  const exclusively = createKeyedMutex<string>();

  const conversationOf = ({ folder, id, runId }: ConversationRef): Conversation => {
    const known = open.get(folder);
    if (known?.spec.id === id && runId !== null) return known;
    const spec = specFile(checkout.home.path(folder)).read();
    if (spec?.id !== id)
      throw ApplicationFailure.nonRetryable(
        "Refused the activity's input: it is not for the current conversation.",
        UNSIGNED_INPUT,
      );
    // A session's worker can outlive the command that started it, and `--resume` may change the permissions.
    if (known?.spec.id === id) return Object.assign(known, { spec });
    const { audience, files, provider, cwd } = spec;
    const journal = runId === null ? undefined : runOf(runId).journal;
    const follower =
      audience &&
      new TranscriptFollower(files.transcript, PROVIDERS[provider.name].reader(), {
        ...audience,
        cwd,
        append: (index, event) => journal?.append(`${audience.key}/${index}`, event),
      });
    const conversation = new Conversation(spec, () => follower?.catchUp());
    open.set(folder, conversation);
    return conversation;
  };

  /**
   * Defines an activity that reads the transcript before it acts, so that a retry does not repeat finished
   * work.
   */
  const activity = <Request extends ConversationRef & { index?: number }>(
    body: (job: ConversationJob, request: Request, now: ConversationProgress['move']) => Promise<unknown>,
  ) =>
    wrap((request: Request, signal) =>
      exclusively(`${request.folder}/${request.index}`, async () => {
        signal.throwIfAborted();
        const conversation = conversationOf(request);
        const { move } = conversation.progress();
        if (move.kind !== 'end') await body({ conversation, signal }, request, move);
        return conversation.progress();
      }),
    );

  return {
    readConversation: activity(async () => {}),
    callModel: activity(
      async (job, { turn }, now) =>
        now.kind === 'think' && now.turn === turn && (await import('./model/think.ts')).think(job),
    ),
    compact: activity(
      async (job, _, now) => now.kind === 'compact' && (await import('./model/compact.ts')).compact(job),
    ),
    useTool: activity(async (job, { at, index }) => (await import('./use-tool.ts')).useTool(job, at, index)),
    endConversation: activity(async ({ conversation }) => {
      await discardSteps(conversation.spec.files.steps);
      const log = changeLogOf(conversation.spec);
      if (log) await recordCommandChanges(log);
      conversation.end({ kind: 'stopped' });
    }),
  };
}
