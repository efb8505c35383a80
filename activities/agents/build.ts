import { type AttemptOrder, type Briefing, tasksOf } from '../../domain/attempt/attempt.ts';
import { readReport } from '../../domain/attempt/builder-report.ts';
import { tierOf } from '../../domain/attempt/memory.ts';
import { crewOf, type ProviderSpec } from '../../domain/run/spec.ts';
import { replaceFile } from '../../workspace/files.ts';
import { placeOf } from '../checks/project-command.ts';
import type { Job, RunContext } from '../context.ts';
import type { AgentResult, AttemptRequest, Work } from '../contract.ts';
import { inspect } from '../gates/index.ts';
import { captureWork } from '../worktrees/capture.ts';
import { hideAgentsIgnoredFiles } from '../worktrees/ignored-files.ts';
import { prepare } from '../worktrees/prepare.ts';
import { answerFile, buildPrompt } from './prompt.ts';
import { runRole } from './run.ts';

const ANSWER_KEPT = 4000;

export async function runAgent(
  job: Job,
  { order, briefing }: AttemptRequest & { briefing: Briefing },
): Promise<AgentResult> {
  const { run, slot } = job;
  const start = await prepare(job, order);
  const place = placeOf(run, order.key);
  const ids = tasksOf(order).map(({ id }) => id);
  const { answer, usage, stats, outcome } = await runRole(job, {
    role: 'build',
    preferred: await builderOf(run, order),
    order,
    place: { ...place, env: { ...place.env, RALPH_TASK_IDS: ids.join('\n') } },
    prompt: () => buildPrompt(job, order, briefing),
  });

  const { requestedStatus, blocker, question, commitSubject, progressNote, learning } = readReport(answer);
  if (answer) replaceFile(answerFile(place.folder), answer.slice(-ANSWER_KEPT));
  slot.note({ report: { commitSubject, progressNote, requestedStatus }, learning });
  const captured = await captureWork(job);
  const fit = captured.kind === 'fit' ? captured : undefined;
  const ignored = fit && (await hideAgentsIgnoredFiles(slot));
  const touched = !!fit?.changes.length && (start === order.base || fit.tree !== start);
  const work: Work =
    captured.kind === 'unfit'
      ? captured
      : {
          kind: 'fit',
          inspection: await inspect(job, order, captured.tree, { changes: captured.changes, ignored }),
        };
  return {
    outcome: outcome(touched),
    usage,
    stats,
    blocker: requestedStatus === 'blocked' ? blocker || 'it gave no reason' : null,
    question: (requestedStatus !== 'done' && question) || null,
    claimsDone: requestedStatus === 'done',
    work,
    touched,
  };
}

/** A crew's provider and model come first. Tiers are the first provider's, and yield to a model named for the run. */
async function builderOf(run: RunContext, order: AttemptOrder): Promise<ProviderSpec> {
  const { spec } = run;
  const { task } = await run.taskAt(order.base, order.task.id);
  const [first] = spec.providers;
  const tier = spec.tiers[tierOf(task.points, order.key.number)];
  const tiered = {
    ...first,
    model: spec.options.model ?? tier?.model ?? first.model,
    effort: tier?.effort ?? first.effort,
  };
  const crew = crewOf(spec, task)?.provider;
  return crew?.name === order.provider ? crew : tiered;
}
