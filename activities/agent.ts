import { join, relative } from 'node:path';
import type { AgentOutcome } from '../domain/agent.ts';
import { tasksOf } from '../domain/attempt.ts';
import { readReport } from '../domain/report.ts';
import { listed, oneLine } from '../domain/text.ts';
import { replaceFile } from '../workspace/files.ts';
import { readEnds } from '../workspace/mirror/logs.ts';
import { placeOf } from './commands.ts';
import type { Job, RunContext } from './context.ts';
import type { AgentResult, AttemptRequest } from './contract.ts';
import { hideAgentsIgnoredFiles, listIgnored, restoreAgentsIgnoredFiles } from './ignored-files.ts';
import { prepareWorktree } from './prepare.ts';
import type { StepEnd } from './process/step.ts';
import { describeEnd, supervise } from './process/supervise.ts';
import { buildPrompt } from './prompt.ts';
import { PROVIDERS } from './providers/index.ts';
import { Session } from './session.ts';
import { captureWork } from './work.ts';

/** What a shell exits with when a program is missing or cannot be executed. */
const NOT_RUNNABLE = [126, 127];

export async function runAgent(
  { run, signal }: Job,
  { order, hint, runId }: AttemptRequest & { hint: string | null },
): Promise<AgentResult> {
  await prepareWorktree({ run, signal }, { order, runId });
  const { spec, slot, journal, workDir } = run;
  const { taskId, sequence } = order.key;
  const place = placeOf(run, order.key);
  const files = {
    stdin: join(place.folder, 'prompt.md'),
    stdout: join(place.folder, 'transcript.log'),
    stderr: join(place.folder, 'stderr.log'),
  };
  const provider = PROVIDERS[spec.provider.name];
  const { argv, env } = provider.invoke(spec.provider);
  const session = new Session(files.stdout, provider.reader(), {
    taskId,
    sequence,
    cwd: workDir,
    tell: (index, event) => journal.tell(`${place.owner}/agent/${index}`, event),
  });

  const end = await supervise(
    slot.step('agent'),
    {
      argv,
      cwd: workDir,
      ...files,
      env: {
        ...env,
        ...place.env,
        RALPH_ROLE: 'build',
        RALPH_TASK_IDS: tasksOf(order)
          .map(({ id }) => id)
          .join('\n'),
      },
    },
    {
      signal,
      timeoutMs: spec.timeoutsMs.agent,
      async beforeStart() {
        // An agent that a reboot ended is started again on the files that it left.
        const { start, ignoredBefore } = slot.claim;
        if (start && (!ignoredBefore || !slot.worktree.exists)) await slot.restore(start);
        restoreAgentsIgnoredFiles(slot);
        slot.note({ ignoredBefore: ignoredBefore ?? (await listIgnored(slot)) });
        slot.pristine = null;
        replaceFile(files.stdin, await buildPrompt(run, order, hint));
        journal.tell(`${place.owner}/agent`, {
          event: 'step',
          taskId,
          label: provider.program?.name ?? 'the agent',
        });
      },
      follow() {
        session.catchUp();
        const { afterResult, idle } = spec.timeoutsMs;
        return session.result
          ? { silenceMs: afterResult, means: 'lingered' }
          : { silenceMs: idle, means: 'idle' };
      },
    },
  );
  session.close(end.exitCode);

  const { requestedStatus, blocker, commitSubject, progressNote } = readReport(session.result?.answer ?? '');
  slot.note({ report: { commitSubject, progressNote } });
  const work = await captureWork(run);
  if (work.kind !== 'unfit') await hideAgentsIgnoredFiles(slot);
  // Files that came from an earlier attempt are no sign that this agent ever ran.
  const touched =
    work.kind === 'changed' && (slot.claim.start === order.base || work.tree !== slot.claim.start);
  return {
    outcome: outcomeOf(run, session, end, touched, files.stderr),
    usage: session.usage,
    stats: session.stats,
    blocker: requestedStatus === 'blocked' ? blocker || 'it gave no reason' : null,
    work,
  };
}

function outcomeOf(
  run: RunContext,
  session: Session,
  end: StepEnd,
  changed: boolean,
  stderr: string,
): AgentOutcome {
  const outcome = session.result?.outcome;
  const missing = !changed && NOT_RUNNABLE.includes(end.exitCode ?? 0);
  const neverBegan = !changed && !outcome && !session.active && end.how === 'exited' && end.exitCode !== 0;
  if (missing || neverBegan) {
    const complaint = readEnds(stderr, 2000).toString().trim().split('\n').at(-1) ?? '';
    const message = `The agent's last words: ${oneLine(complaint, 400)}`;
    if (complaint)
      run.journal.tell(`${run.slot.claim.owner}/stderr`, { event: 'warning', type: 'agent', message });
    return {
      kind: 'unusable',
      reason: `The agent could not start: it ${describeEnd(end)}. See ${relative(run.checkout.root, stderr)}.`,
      remedy: 'Put that right, then run `ralph resume`, or `ralph run` with other options.',
    };
  }
  if (!outcome) return { kind: 'failed', reason: `the agent ${describeEnd(end)}` };
  if (outcome.kind !== 'finished' || session.denied.length === 0) return outcome;
  return { kind: 'failed', reason: `the agent was denied: ${listed(session.denied, 3)}` };
}
