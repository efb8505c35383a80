import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { ApplicationFailure } from '@temporalio/activity';
import type { AgentOutcome, Unusable } from '../../domain/agent/provider.ts';
import { NO_STATS } from '../../domain/attempt/attempt.ts';
import { UserError } from '../../domain/errors.ts';
import { type ProviderSpec, providersOf } from '../../domain/run/spec.ts';
import { addUsage, tokensOf, type Usage } from '../../domain/run/usage.ts';
import { listed, oneLine } from '../../domain/text.ts';
import { resolveKey } from '../../workspace/config/api-key.ts';
import { replaceFile } from '../../workspace/files.ts';
import { timeAwakeSince } from '../../workspace/process/sleep.ts';
import type { StepEnd } from '../../workspace/process/step.ts';
import { describeEnd, supervise } from '../../workspace/process/supervise.ts';
import { readEnds } from '../../workspace/store/run-files/logs.ts';
import type { Job, SlotContext } from '../context.ts';
import { confine, sandboxPolicyOf } from '../worktrees/sandbox.ts';
import { type AgentAssignment, type AgentRunResult, readyForAgent } from './agent-run.ts';
import { runBuiltinAgent } from './builtin-agent.ts';
import { underlyingProvider } from './credentials.ts';
import { runEditorAgent } from './editor-agent.ts';
import { PROVIDERS } from './providers/index.ts';
import type { Provider } from './providers/provider.ts';
import { TranscriptFollower } from './transcript-follower.ts';
import { earlierTranscripts, PROMPT, setTranscriptAside, TRANSCRIPT, usageOf } from './transcripts.ts';

/** What a shell exits with when a program is missing or cannot be executed. */
const NOT_RUNNABLE = [126, 127];
const UNANSWERED: AgentOutcome = {
  kind: 'busy',
  cause: 'outage',
  reason: 'the model never answered',
  retryAt: null,
};
/** An outage that outlasts these retries is waited out by the loop, like a limit. */
const OUTAGE_RETRIES = 4;
/** Long enough for a request that did get through to produce something. */
const OWN_RETRIES_MS = 5 * 60_000;

/** Runs, or adopts, an agent of any role in the slot, which its caller has made ready. */
export async function runRole(job: Job, assignment: AgentAssignment): Promise<AgentRunResult> {
  const { spec } = job.run;
  const { role, input, preferred } = assignment;
  const candidates = [preferred ?? (role === 'review' ? spec.reviewer : null), ...providersOf(spec)];
  const chosen = candidates.find((one) => one?.name === input.provider) ?? spec.providers[0];
  const { invoke, api } = PROVIDERS[chosen.name];
  if (invoke) return runProgram(job, assignment, chosen, invoke);
  return (api ? runBuiltinAgent : runEditorAgent)(job, assignment, chosen);
}

async function runProgram(
  job: Job,
  assignment: AgentAssignment,
  chosen: ProviderSpec,
  invoke: NonNullable<Provider['invoke']>,
): Promise<AgentRunResult> {
  const { run, slot, signal } = job;
  const { role, input, location, web } = assignment;
  const { spec, journal } = run;
  const { workDir } = slot;
  const { taskId, sequence } = input.key;
  const { folder } = location;
  const files = {
    stdin: join(folder, PROMPT),
    stdout: join(folder, TRANSCRIPT),
    stderr: join(folder, 'stderr.log'),
  };
  const step = slot.step('agent');
  if (!step.adoptable) setTranscriptAside(folder);
  const earlier = earlierTranscripts(folder);
  const spentEarlier = usageOf(folder, input.provider, earlier);
  const key = `${location.owner}/agent-${earlier.length}`;

  const provider = PROVIDERS[input.provider];
  const { costUsd, tokens } = input.allowance;
  // Also for an agent that is adopted, whose output must be masked.
  const keys = await keysOf(chosen);
  if ('lacking' in keys && !step.adoptable)
    return {
      answer: '',
      completed: false,
      usage: spentEarlier,
      stats: NO_STATS,
      outcome: () => keys.lacking,
    };
  const readOnly = role !== 'build';
  const {
    argv,
    env: own,
    files: needed = {},
    links = {},
  } = invoke(chosen, {
    readOnly,
    web,
    cwd: workDir,
    scratch: slot.scratch,
    confined: spec.sandbox.tool !== null,
    maxCostUsd: costUsd === null ? null : costUsd - (spentEarlier.costUsd ?? 0),
  });
  const env = { ...own, ...location.env, ...slot.env, RALPH_ROLE: role };
  const session = new TranscriptFollower(
    files.stdout,
    provider.reader(),
    {
      taskId,
      sequence,
      cwd: workDir,
      tell: (index, event) => journal.append(`${key}/${index}`, event),
    },
    files.stderr,
  );
  const spent = (): Usage => addUsage(spentEarlier, session.usage);
  const overBudget = (): boolean => tokens !== null && tokensOf(spent()) >= tokens;

  const end = await supervise(
    step,
    { argv, cwd: workDir, ...files, env: { ...env, ...('env' in keys && keys.env) } },
    {
      signal,
      timeoutMs: spec.timeoutsMs.agent,
      confine: (bare) => confine(sandboxPolicyOf(job), { provider: chosen, readOnly }, bare),
      async beforeStart() {
        await readyForAgent(job, assignment, chosen, { key, argv, env });
        for (const [path, contents] of Object.entries(needed)) replaceFile(path, contents);
        for (const [path, target] of Object.entries(links)) symlinkSync(target, path);
      },
      follow() {
        session.catchUp();
        const { afterResult, idle } = spec.timeoutsMs;
        if (session.result) return { silenceMs: afterResult, means: 'lingered' };
        const stalled =
          timeAwakeSince(session.retrying?.since ?? Date.now()) > Math.min(OWN_RETRIES_MS, idle);
        return stalled || overBudget() ? 'cut' : { silenceMs: idle, means: 'idle' };
      },
    },
  );
  session.close(end.exitCode);

  // Some CLIs sleep through a long Retry-After without a word.
  const asleep = end.how === 'idle' && !session.active && provider.program ? UNANSWERED : undefined;
  const reported: AgentOutcome | undefined =
    session.result?.outcome ??
    (overBudget() ? { kind: 'over_budget' } : (session.retrying?.outcome ?? asleep));
  // An Azure token lasts about an hour, and the agent that is started again gets a new one.
  const expired = chosen.apiKey === 'azure' && reported?.kind === 'unusable' && session.active;
  const stated: AgentOutcome | undefined = expired
    ? { kind: 'busy', cause: 'outage', reason: reported.reason, retryAt: null }
    : reported;
  if (
    stated?.kind === 'busy' &&
    stated.cause === 'outage' &&
    end.how === 'exited' &&
    slot.claim.outages < OUTAGE_RETRIES
  ) {
    await step.discard();
    slot.update({ outages: slot.claim.outages + 1 });
    const message = `The provider is down; trying again shortly. ${stated.reason}`;
    journal.append(`${key}/outage`, { event: 'warning', type: 'outage', message });
    throw ApplicationFailure.retryable(stated.reason, 'Outage');
  }
  return {
    answer: session.result?.answer ?? '',
    completed: stated?.kind === 'finished',
    usage: spent(),
    stats: session.stats,
    outcome: (worked) =>
      (worked ? undefined : failureToStart({ run, slot }, session, stated, end, files.stderr)) ??
      outcomeOf(session, stated, end),
  };
}

async function keysOf(spec: ProviderSpec): Promise<{ env: Record<string, string> } | { lacking: Unusable }> {
  try {
    return {
      env: spec.apiKey
        ? { [underlyingProvider(spec).keys(spec)[0] ?? '']: await resolveKey(spec.apiKey) }
        : {},
    };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return {
      lacking: {
        kind: 'unusable',
        reason: error.message,
        fix: 'key',
        advice: error.next,
      },
    };
  }
}

function failureToStart(
  { run: { journal, checkout }, slot }: SlotContext,
  session: TranscriptFollower,
  stated: AgentOutcome | undefined,
  end: StepEnd,
  stderr: string,
): AgentOutcome | undefined {
  const neverBegan = !stated && !session.active && end.how === 'exited' && end.exitCode !== 0;
  if (!neverBegan && !NOT_RUNNABLE.includes(end.exitCode ?? 0)) return undefined;
  const complaint = readEnds(stderr, 2000).toString().trim().split('\n').at(-1) ?? '';
  const message = `The agent's last words: ${oneLine(complaint, 400)}`;
  if (complaint) journal.append(`${slot.claim.owner}/stderr`, { event: 'warning', type: 'agent', message });
  return {
    kind: 'unusable',
    reason: `The agent could not start: it ${describeEnd(end)}. See ${relative(checkout.root, stderr)}.`,
    fix: 'program',
  };
}

function outcomeOf(
  { denied }: TranscriptFollower,
  stated: AgentOutcome | undefined,
  end: StepEnd,
): AgentOutcome {
  if (!stated) return { kind: 'failed', reason: `the agent ${describeEnd(end)}` };
  if (stated.kind !== 'finished' || denied.length === 0) return stated;
  return { kind: 'failed', reason: `the agent was denied: ${listed(denied, 3)}` };
}
