import { realpathSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import type { ProviderSpec } from '../../domain/run/spec.ts';
import { memoryFile } from '../../workspace/store/conversation/facts.ts';
import { Transcript } from '../../workspace/store/conversation/transcript.ts';
import type { Job } from '../context.ts';
import type { ConversationRequest } from '../contract.ts';
import { sandboxPolicyOf } from '../sandbox/confine.ts';
import { type AgentAssignment, type AgentRunResult, prepareForAgent } from './agent-run.ts';
import { specFile } from './builtin/conversation.ts';
import { conversationSpecOf } from './builtin/spec.ts';
import { TRANSCRIPT } from './transcripts/files.ts';
import { TranscriptFollower } from './transcripts/follower.ts';
import { pricedReader } from './transcripts/priced-reader.ts';
import { interruptedSession, nextSession } from './transcripts/sessions.ts';

/**
 * Ends an activity early, so that its workflow can run the built-in agent's conversation and then call the
 * activity again.
 */
export class ConversationRequired extends Error {
  constructor(readonly request: ConversationRequest) {
    super('The workflow must run a conversation first.');
  }
}

/**
 * Prepares a conversation for the workflow to run. If the conversation has already ended, returns its result.
 */
export async function runBuiltinAgent(
  job: Job,
  assignment: AgentAssignment,
  provider: ProviderSpec,
): Promise<AgentRunResult> {
  const { run, slot } = job;
  const { spec, checkout, journal } = run;
  const { role, input, location, web = role === 'build' } = assignment;
  const path = join(location.folder, TRANSCRIPT);
  const transcript = new Transcript(path, null);
  const audience = { key: `${location.owner}/agent`, taskId: input.key.taskId, sequence: input.key.sequence };
  const folder = join(slot.folder, '.conversation');

  const { end } = transcript.state.requestState;
  if (end) {
    const follower = new TranscriptFollower(path, pricedReader(provider), {
      ...audience,
      cwd: slot.workDir,
      append: (index, event) => journal.append(`${audience.key}/${index}`, event),
    });
    follower.close(null);
    const { outcome, answer } = follower.result ?? {
      outcome: { kind: 'failed', reason: 'its transcript is damaged' },
      answer: '',
    };
    return {
      answer,
      completed: outcome.kind === 'finished',
      usage: follower.usage,
      stats: follower.stats,
      outcome: () => outcome,
    };
  }

  if (!transcript.entries.some(({ type }) => type === 'request')) {
    const env = { ...location.env, ...slot.env, RALPH_ROLE: role };
    const before = role === 'build' ? interruptedSession(run, input) : undefined;
    const session = role === 'build' ? nextSession(job, provider, before) : null;
    const { text, checks } = await prepareForAgent(job, assignment, provider, {
      key: audience.key,
      argv: [],
      session,
      env,
    });
    const [root = '', cwd = ''] = [slot.worktree.dir, slot.workDir].map((dir) => realpathSync.native(dir));
    const own = {
      id: location.owner,
      provider,
      bounds: sandboxPolicyOf(job),
      root,
      cwd,
      project: cwd,
      env,
      audience,
      web,
      files: {
        transcript: path,
        steps: slot.stepsFolder,
        memory: memoryFile(checkout.home, checkout.root),
        log: null,
      },
      checks: checks?.length ? checks : null,
      // The prompt leaves out the checks that fail on the base, so only a detected check can have old failures.
      excusesOldFailures: role === 'build' && !checks?.length,
      readOnly: role !== 'build',
      runsCommands: assignment.runsCommands,
      attended: false,
      unasked: null,
      dryRun: false,
      autoCheckpoint: false,
      allowance: { ...input.allowance, timeMs: spec.timeoutsMs.agent },
      commandTimeoutMs: spec.timeoutsMs.check,
      idleMs: spec.timeoutsMs.idle,
    };
    specFile(folder).write(conversationSpecOf(own, spec.builtin, root));
    if (before && session?.resumed)
      transcript.add({ type: 'context', items: new Transcript(before.transcript, null).state.items });
    transcript.add({ type: 'request', text });
  }
  slot.pristine = null;
  throw new ConversationRequired({
    conversation: {
      runId: spec.runId,
      folder: relative(checkout.home.dir, folder),
      id: location.owner,
      lease: input.lease,
    },
    name: role === 'build' ? 'agent' : basename(location.folder),
  });
}
