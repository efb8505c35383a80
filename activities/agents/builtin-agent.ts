import { realpathSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import type { ProviderSpec } from '../../domain/run/spec.ts';
import { memoryFile } from '../../workspace/store/conversation/facts.ts';
import { Transcript } from '../../workspace/store/conversation/transcript.ts';
import type { Job } from '../context.ts';
import type { Handover } from '../contract.ts';
import { boundsOf } from '../worktrees/sandbox.ts';
import { type Assignment, readyForAgent, type Sitting } from './agent-run.ts';
import { specFile } from './builtin/conversation.ts';
import { conversationSpecOf } from './builtin/spec.ts';
import { PROVIDERS } from './providers/index.ts';
import { Session } from './transcript-follower.ts';
import { TRANSCRIPT } from './transcripts.ts';

/** Unwinds an activity whose agent is the built-in one. Its workflow holds the conversation, then runs it again. */
export class ConversationDue extends Error {
  constructor(readonly handover: Handover) {
    super('A conversation is due.');
  }
}

/** Sets a conversation up for the workflow or, once that has ended, returns its result. */
export async function converse(job: Job, assignment: Assignment, provider: ProviderSpec): Promise<Sitting> {
  const { run, slot } = job;
  const { spec, checkout, journal } = run;
  const { role, order, place, web = role === 'build' } = assignment;
  const path = join(place.folder, TRANSCRIPT);
  const transcript = new Transcript(path, null);
  const audience = { key: `${place.owner}/agent`, taskId: order.key.taskId, sequence: order.key.sequence };
  const folder = join(slot.folder, '.conversation');

  const { end } = transcript.state.stretch;
  if (end) {
    const session = new Session(path, PROVIDERS[provider.name].reader(), {
      ...{ ...audience, cwd: slot.workDir },
      tell: (index, event) => journal.tell(`${audience.key}/${index}`, event),
    });
    session.close(null);
    const { outcome, answer } = session.result ?? {
      outcome: { kind: 'failed', reason: 'its transcript is damaged' },
      answer: '',
    };
    return {
      answer,
      completed: outcome.kind === 'finished',
      usage: end.usage,
      stats: session.stats,
      outcome: () => outcome,
    };
  }

  if (transcript.entries.length === 0) {
    const env = { ...place.env, ...slot.env, RALPH_ROLE: role };
    const { text, checks } = await readyForAgent(job, assignment, provider, {
      key: audience.key,
      argv: [],
      env,
    });
    const [root = '', cwd = ''] = [slot.worktree.dir, slot.workDir].map((dir) => realpathSync.native(dir));
    const own = {
      ...{ id: place.owner, provider, bounds: boundsOf(job), root, cwd, project: cwd, env, audience, web },
      files: {
        transcript: path,
        steps: slot.stepsFolder,
        memory: memoryFile(checkout.home, checkout.root),
        log: null,
      },
      checks: checks?.length ? checks : null,
      readOnly: role !== 'build',
      ...{ attended: false, unasked: null, dryRun: false, autoCheckpoint: false },
      allowance: { ...order.allowance, timeMs: spec.timeoutsMs.agent },
      commandTimeoutMs: spec.timeoutsMs.check,
      idleMs: spec.timeoutsMs.idle,
    };
    specFile(folder).write(conversationSpecOf(own, spec.builtin, root));
    transcript.add({ type: 'request', text });
  }
  slot.pristine = null;
  throw new ConversationDue({
    conversation: {
      runId: spec.runId,
      folder: relative(checkout.home.dir, folder),
      id: place.owner,
      seat: order.seat,
    },
    name: role === 'build' ? 'agent' : basename(place.folder),
  });
}
