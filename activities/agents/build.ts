import { type AttemptInput, type PromptContext, tasksOf } from '../../domain/attempt/attempt.ts';
import { readReport } from '../../domain/attempt/builder-report.ts';
import { tierOf } from '../../domain/attempt/memory.ts';
import { crewOf, type ProviderSpec } from '../../domain/run/spec.ts';
import { replaceFile } from '../../workspace/files.ts';
import { locationOf } from '../checks/project-command.ts';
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
  { input, promptContext }: AttemptRequest & { promptContext: PromptContext },
): Promise<AgentResult> {
  const { run, slot } = job;
  const start = await prepare(job, input);
  const location = locationOf(run, input.key);
  const ids = tasksOf(input).map(({ id }) => id);
  const { answer, usage, stats, outcome } = await runRole(job, {
    role: 'build',
    preferred: await builderOf(run, input),
    input,
    location: { ...location, env: { ...location.env, RALPH_TASK_IDS: ids.join('\n') } },
    prompt: () => buildPrompt(job, input, promptContext),
  });

  const { requestedStatus, blocker, question, commitSubject, progressNote, learning } = readReport(answer);
  if (answer) replaceFile(answerFile(location.folder), answer.slice(-ANSWER_KEPT));
  slot.update({ report: { commitSubject, progressNote, requestedStatus }, learning });
  const captured = await captureWork(job);
  const fit = captured.kind === 'fit' ? captured : undefined;
  const ignored = fit && (await hideAgentsIgnoredFiles(slot));
  const touched = !!fit?.changes.length && (start === input.base || fit.tree !== start);
  const work: Work =
    captured.kind === 'unfit'
      ? captured
      : {
          kind: 'fit',
          inspection: await inspect(job, input, captured.tree, { changes: captured.changes, ignored }),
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
async function builderOf(run: RunContext, input: AttemptInput): Promise<ProviderSpec> {
  const { spec } = run;
  const { task } = await run.taskAt(input.base, input.task.id);
  const [first] = spec.providers;
  const tier = spec.tiers[tierOf(task.points, input.key.number)];
  const tiered = {
    ...first,
    model: spec.options.model ?? tier?.model ?? first.model,
    effort: tier?.effort ?? first.effort,
  };
  const crew = crewOf(spec, task)?.provider;
  return crew?.name === input.provider ? crew : tiered;
}
