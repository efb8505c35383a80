// Runs or adopts an agent that is a separate program, such as Claude Code or Codex.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ApplicationFailure } from '@temporalio/activity';
import type { AgentOutcome, Unusable } from '../../domain/agent/provider.ts';
import { waitAfterAnswer } from '../../domain/agent/unfinished.ts';
import { NO_STATS } from '../../domain/attempt/attempt.ts';
import { UserError } from '../../domain/errors.ts';
import type { ProviderSpec } from '../../domain/run/spec.ts';
import { addUsage, tokensOf, type Usage } from '../../domain/run/spending/usage.ts';
import { resolveKey } from '../../workspace/config/api-key.ts';
import { makeFolder, replaceFile } from '../../workspace/files.ts';
import { timeAwakeSince } from '../../workspace/process/sleep.ts';
import { supervise } from '../../workspace/process/supervise.ts';
import type { Job } from '../context.ts';
import { confine, sandboxPolicyOf } from '../sandbox/confine.ts';
import { type AgentAssignment, type AgentRunResult, prepareForAgent } from './agent-run.ts';
import { failureToStart, outcomeOf, outcomeOfAnswer } from './cli-outcome.ts';
import { underlyingProvider } from './credentials.ts';
import { PROVIDERS } from './providers/index.ts';
import type { Provider } from './providers/provider.ts';
import { earlierTranscripts, PROMPT, rotateTranscript, TRANSCRIPT, usageOf } from './transcripts/files.ts';
import { TranscriptFollower } from './transcripts/follower.ts';
import { pricedReader } from './transcripts/priced-reader.ts';
import { sessionFile } from './transcripts/session-file.ts';
import { interruptedSession, nextSession } from './transcripts/sessions.ts';

const UNANSWERED: AgentOutcome = {
  kind: 'busy',
  cause: 'outage',
  reason: 'the model never answered',
  retryAt: null,
};
/** If an outage lasts longer than these retries, the run backs off from the provider, as for a rate limit. */
const OUTAGE_RETRIES = 4;
/**
 * How long a CLI may keep retrying a request before ralph stops it. A request that succeeds produces output
 * sooner.
 */
const MAX_CLI_RETRY_MS = 5 * 60_000;

export async function runCliAgent(
  job: Job,
  assignment: AgentAssignment,
  chosen: ProviderSpec,
  invoke: NonNullable<Provider['invoke']>,
): Promise<AgentRunResult> {
  const { run, slot, signal } = job;
  const { role, input, location, web, answerSchema, runsCommands } = assignment;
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
  if (!step.adoptable) rotateTranscript(folder);
  const earlier = earlierTranscripts(folder);
  const spentEarlier = usageOf(folder, chosen, earlier).usage;
  const key = `${location.owner}/agent-${earlier.length}`;

  const provider = PROVIDERS[input.provider];
  const { costUsd, tokens } = input.allowance;
  // Resolve the keys for an adopted agent too, because they must be masked in its output.
  const keys = await keysOf(chosen);
  if ('unusable' in keys && !step.adoptable)
    return {
      answer: '',
      completed: false,
      usage: spentEarlier,
      stats: NO_STATS,
      outcome: () => keys.unusable,
    };
  const builds = role === 'build';
  // The last try in an outage gets a new session, in case the old one is what the provider fails on.
  const mayResume = slot.claim.outages < OUTAGE_RETRIES;
  const session = step.adoptable
    ? sessionFile(files.stdout).read()
    : builds
      ? nextSession(job, chosen, interruptedSession(run, input), mayResume)
      : null;
  const readOnly = !builds && !runsCommands;
  const {
    argv,
    env: providerEnv,
    files: needed = {},
    folders = [],
    links = {},
  } = invoke(
    { ...chosen, bypassPermissions: builds && chosen.bypassPermissions },
    {
      builds,
      readOnly,
      ...(session?.resumed ? { resume: session.id } : { newSession: session?.id }),
      answerSchema,
      web,
      cwd: workDir,
      scratch: slot.scratch,
      confined: spec.sandbox.tool !== null,
      maxCostUsd: costUsd === null ? null : costUsd - (spentEarlier.costUsd ?? 0),
    },
  );
  const env = { ...providerEnv, ...location.env, ...slot.env, RALPH_ROLE: role };
  const follower = new TranscriptFollower(
    files.stdout,
    pricedReader(chosen, session?.counted),
    {
      taskId,
      sequence,
      cwd: workDir,
      append: (index, event) => journal.append(`${key}/${index}`, event),
    },
    files.stderr,
  );
  const spent = (): Usage => addUsage(spentEarlier, follower.usage);
  const overBudget = (): boolean => tokens !== null && tokensOf(spent()) >= tokens;

  const end = await supervise(
    step,
    { argv, cwd: workDir, ...files, env: { ...env, ...('env' in keys && keys.env) } },
    {
      signal,
      timeoutMs: spec.timeoutsMs.agent,
      confine: (bare) => confine(sandboxPolicyOf(job), { provider: chosen, readOnly }, bare),
      async beforeStart() {
        await prepareForAgent(job, assignment, chosen, { key, argv, env, session });
        for (const [path, contents] of Object.entries(needed)) replaceFile(path, contents);
        for (const path of folders) makeFolder(path);
        for (const [path, target] of Object.entries(links)) symlinkSync(target, path);
      },
      // Masking replaces the transcript's file, and the follower would then read it all a second time.
      beforeFinish: async () => (step.exitCode === null ? undefined : follower.catchUp(true)),
      follow() {
        follower.catchUp();
        const { idle } = spec.timeoutsMs;
        if (follower.result && !follower.resumed)
          return {
            silenceMs: waitAfterAnswer(follower.result.openTasks ?? [], spec.timeoutsMs),
            means: 'lingered',
          };
        const stalled =
          timeAwakeSince(follower.retrying?.since ?? Date.now()) > Math.min(MAX_CLI_RETRY_MS, idle);
        return stalled || overBudget() ? 'cut' : { silenceMs: idle, means: 'idle' };
      },
    },
  );
  follower.close(end.exitCode);

  // Some CLIs print nothing while they wait for a long Retry-After, so treat total silence as an outage.
  const silentOutage = end.how === 'idle' && !follower.active && provider.program ? UNANSWERED : undefined;
  const reported: AgentOutcome | undefined =
    (follower.result && outcomeOfAnswer(role, follower.result)) ??
    (overBudget() ? { kind: 'over_budget' } : (follower.retrying?.outcome ?? silentOutage));
  // An Azure token expires after about an hour. Treat that as an outage, so that the agent restarts with a new
  // one.
  const expired = chosen.apiKey === 'azure' && reported?.kind === 'unusable' && follower.active;
  const statedOutcome: AgentOutcome | undefined = expired
    ? { kind: 'busy', cause: 'outage', reason: reported.reason, retryAt: null }
    : reported;
  // The CLI has lost the session or cannot continue it. That is not the task's fault, so a new session starts now.
  if (
    session?.resumed &&
    follower.stats.toolsStarted === 0 &&
    (statedOutcome?.kind ?? 'failed') === 'failed'
  ) {
    sessionFile(files.stdout).write({ ...session, resumable: false });
    await step.discard();
    return runCliAgent(job, assignment, chosen, invoke);
  }
  if (
    statedOutcome?.kind === 'busy' &&
    statedOutcome.cause === 'outage' &&
    end.how === 'exited' &&
    slot.claim.outages < OUTAGE_RETRIES
  ) {
    await step.discard();
    slot.update({ outages: slot.claim.outages + 1 });
    const message = `The provider is down; trying again shortly. ${statedOutcome.reason}`;
    journal.append(`${key}/outage`, { event: 'warning', type: 'outage', message });
    throw ApplicationFailure.retryable(statedOutcome.reason, 'Outage');
  }
  return {
    answer: follower.result?.answer ?? '',
    completed: statedOutcome?.kind === 'finished',
    usage: spent(),
    model: follower.model,
    stats: follower.stats,
    outcome: (changedFiles) =>
      (changedFiles
        ? undefined
        : failureToStart({ run, slot }, follower, statedOutcome, end, files.stderr)) ??
      outcomeOf(follower, statedOutcome, end),
  };
}

async function keysOf(spec: ProviderSpec): Promise<{ env: Record<string, string> } | { unusable: Unusable }> {
  try {
    return {
      env: spec.apiKey
        ? { [underlyingProvider(spec).keys(spec)[0] ?? '']: await resolveKey(spec.apiKey) }
        : {},
    };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return {
      unusable: {
        kind: 'unusable',
        reason: error.message,
        fix: 'key',
        advice: error.next,
      },
    };
  }
}
