import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { ApplicationFailure } from '@temporalio/activity';
import type { AgentOutcome, Role, Unusable } from '../../domain/agent.ts';
import { type AgentOrder, NO_STATS, type ToolStats } from '../../domain/attempt.ts';
import { UserError } from '../../domain/errors.ts';
import { type ProviderSpec, providersOf } from '../../domain/run-spec.ts';
import { listed, oneLine } from '../../domain/text.ts';
import { addUsage, tokensOf, type Usage } from '../../domain/usage.ts';
import { resolveKey } from '../../workspace/api-key.ts';
import { replaceFile } from '../../workspace/files.ts';
import { readEnds } from '../../workspace/mirror/logs.ts';
import { mask } from '../../workspace/secrets.ts';
import type { Place } from '../commands.ts';
import { confine } from '../confine.ts';
import type { Desk, Job } from '../context.ts';
import { listIgnored, restoreAgentsIgnoredFiles } from '../ignored-files.ts';
import { noteMoment } from '../installed.ts';
import type { StepEnd } from '../process/step.ts';
import { describeEnd, supervise } from '../process/supervise.ts';
import { PROVIDERS } from '../providers/index.ts';
import { kinOf } from './credentials.ts';
import type { Prompt } from './prompt.ts';
import { Session } from './session.ts';
import { earlierTranscripts, INVOCATION, setTranscriptAside, TRANSCRIPT, usageOf } from './transcripts.ts';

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

export interface Assignment {
  role: Role;
  order: AgentOrder;
  place: Place;
  prompt(): Promise<Prompt>;
  /** How the provider is to be set up for this agent, where that is not as for the run. */
  preferred?: ProviderSpec | null;
  web?: boolean;
}

export interface Sitting {
  answer: string;
  /** It gave its answer by itself, and reported no failure. */
  completed: boolean;
  usage: Usage;
  stats: ToolStats;
  /** `worked`: whether it changed any file, which shows that it did start. */
  outcome(worked: boolean): AgentOutcome;
}

/** Runs, or adopts, an agent of any role in the slot, which its caller has made ready. */
export async function runRole(
  { run, slot, signal }: Job,
  { role, order, place, prompt, preferred, web }: Assignment,
): Promise<Sitting> {
  const { spec, journal } = run;
  const { workDir } = slot;
  const { taskId, sequence } = order.key;
  const { folder } = place;
  const files = {
    stdin: join(folder, 'prompt.md'),
    stdout: join(folder, TRANSCRIPT),
    stderr: join(folder, 'stderr.log'),
  };
  const step = slot.step('agent');
  if (!step.adoptable) setTranscriptAside(folder);
  const earlier = earlierTranscripts(folder);
  const spentEarlier = usageOf(folder, order.provider, earlier);
  const key = `${place.owner}/agent-${earlier.length}`;

  const provider = PROVIDERS[order.provider];
  const { costUsd, tokens } = order.allowance;
  const candidates = [preferred ?? (role === 'review' ? spec.reviewer : null), ...providersOf(spec)];
  const chosen = candidates.find((one) => one?.name === order.provider) ?? spec.providers[0];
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
  } = provider.invoke(chosen, {
    ...{ readOnly, web, cwd: workDir, scratch: slot.scratch },
    confined: spec.sandbox.tool !== null,
    maxCostUsd: costUsd === null ? null : costUsd - (spentEarlier.costUsd ?? 0),
  });
  const env = { ...own, ...place.env, ...slot.env, RALPH_ROLE: role };
  const session = new Session(
    files.stdout,
    provider.reader(),
    {
      taskId,
      sequence,
      cwd: workDir,
      tell: (index, event) => journal.tell(`${key}/${index}`, event),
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
      confine: (bare) => confine({ run, slot }, { provider: chosen, readOnly }, bare),
      async beforeStart() {
        // An agent that a reboot or an outage ended is started again on the files that it left.
        const { start, ignoredBefore } = slot.claim;
        if (start && (!ignoredBefore || !slot.worktree.exists)) await slot.restore(start);
        restoreAgentsIgnoredFiles(slot);
        if (!ignoredBefore) noteMoment(slot, 'agent-started');
        slot.note({ ignoredBefore: ignoredBefore ?? (await listIgnored(slot)) });
        slot.pristine = null;
        rmSync(slot.scratch, { recursive: true, force: true });
        mkdirSync(slot.scratch);
        for (const [path, contents] of Object.entries(needed)) replaceFile(path, contents);
        for (const [path, target] of Object.entries(links)) symlinkSync(target, path);
        if (readOnly) await slot.worktree.deleteNamed(provider.obeys ?? []);
        const { text, assembly } = await prompt();
        replaceFile(files.stdin, text);
        const invocation = {
          version: 1,
          role,
          provider: chosen.name,
          model: chosen.model,
          effort: chosen.effort,
          argv,
          env,
          prompt: assembly,
        };
        replaceFile(join(folder, INVOCATION), mask(`${JSON.stringify(invocation, null, 2)}\n`));
        journal.tell(key, { event: 'step', taskId, label: provider.program?.name ?? 'the agent' });
      },
      follow() {
        session.catchUp();
        const { afterResult, idle } = spec.timeoutsMs;
        if (session.result) return { silenceMs: afterResult, means: 'lingered' };
        const stalled = Date.now() - (session.retrying?.since ?? Date.now()) > Math.min(OWN_RETRIES_MS, idle);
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
    slot.note({ outages: slot.claim.outages + 1 });
    const message = `The provider is down; trying again shortly. ${stated.reason}`;
    journal.tell(`${key}/outage`, { event: 'warning', type: 'outage', message });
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
    return { env: spec.apiKey ? { [kinOf(spec).keys(spec)[0] ?? '']: await resolveKey(spec.apiKey) } : {} };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return {
      lacking: {
        kind: 'unusable',
        reason: error.message,
        remedy: `${error.next} Then run \`ralph resume\`.`,
      },
    };
  }
}

function failureToStart(
  { run: { journal, checkout }, slot }: Desk,
  session: Session,
  stated: AgentOutcome | undefined,
  end: StepEnd,
  stderr: string,
): AgentOutcome | undefined {
  const neverBegan = !stated && !session.active && end.how === 'exited' && end.exitCode !== 0;
  if (!neverBegan && !NOT_RUNNABLE.includes(end.exitCode ?? 0)) return undefined;
  const complaint = readEnds(stderr, 2000).toString().trim().split('\n').at(-1) ?? '';
  const message = `The agent's last words: ${oneLine(complaint, 400)}`;
  if (complaint) journal.tell(`${slot.claim.owner}/stderr`, { event: 'warning', type: 'agent', message });
  return {
    kind: 'unusable',
    reason: `The agent could not start: it ${describeEnd(end)}. See ${relative(checkout.root, stderr)}.`,
    remedy: 'Put that right, then run `ralph resume`, or `ralph run` with other options.',
  };
}

function outcomeOf({ denied }: Session, stated: AgentOutcome | undefined, end: StepEnd): AgentOutcome {
  if (!stated) return { kind: 'failed', reason: `the agent ${describeEnd(end)}` };
  if (stated.kind !== 'finished' || denied.length === 0) return stated;
  return { kind: 'failed', reason: `the agent was denied: ${listed(denied, 3)}` };
}
