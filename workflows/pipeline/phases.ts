import type { InPipeline, PipelineCall } from '../../activities/contract.ts';
import {
  lastEnding,
  objection,
  type PhaseName,
  type PipelineState,
  withPipeline,
} from '../../domain/pipeline/pipeline.ts';
import type { Ending } from '../../domain/run/stop-reason.ts';
import type { Run } from '../loop/run.ts';
import { perform, performLocally } from '../shared/activities.ts';
import { askAll, type CallAnswer } from './calls.ts';
import { runLoop } from './child-loop.ts';

/** Where to go from a phase: on, round again, to another or past one, or to an end. */
export type PhaseResult = 'next' | 'again' | PhaseName | { after: PhaseName } | Ending;
type PhaseHandler = (run: Run, pipeline: PipelineState) => Promise<PhaseResult>;

const DRAFT_TRIES = 3;
const REVIEW_TRIES = 2;

const about = ({ state }: Run): InPipeline => ({ runId: state.runId, pipelineId: state.pipeline?.id ?? '' });
const look = (run: Run) => performLocally('lookAtBranch', 'Look at the branch', about(run));
const note = (run: Run, change: Partial<PipelineState>): void => run.update(withPipeline(run.state, change));

/** A phase that asks, and then decides by the answers. */
const asking =
  (
    calls: PipelineCall[],
    tries: number,
    decide: (answers: CallAnswer[], pipeline: PipelineState) => PhaseResult = () => 'next',
  ): PhaseHandler =>
  async (run, pipeline) => {
    const answers = await askAll(run, await look(run), calls, tries);
    return Array.isArray(answers) ? decide(answers, pipeline) : answers;
  };

const call = (kind: PipelineCall['kind'], lens?: string): PipelineCall => ({
  kind,
  lens,
  name: lens ? `${kind}-${lens}` : kind,
});

function noPlan(reason: string, { id }: PipelineState): Ending {
  return {
    reason: 'error',
    message: `The planner gave no valid plan in ${DRAFT_TRIES} tries: ${reason}. Nothing was overwritten.`,
    next: `Its last answer is in .ralph/pipelines/${id}/answers/. Try again, with a narrower objective or another --model.`,
  };
}

async function review(run: Run, pipeline: PipelineState): Promise<PhaseResult> {
  if (pipeline.approved === 'review') return 'next';
  const branch = await look(run);
  if (branch.empty && pipeline.job === 'pipeline') return 'scm';
  const { head } = branch;
  const calls = branch.reviewers.map(
    (lens): PipelineCall => ({ kind: 'review', lens, name: `review-${lens}-${head.slice(0, 7)}` }),
  );
  const answers = await askAll(run, branch, calls, REVIEW_TRIES);
  if (!Array.isArray(answers)) return answers;
  const counts = await performLocally('collectFindings', 'Merge the findings', {
    ...about(run),
    head,
    calls,
  });
  const failed = branch.reviewers.filter((_, index) => answers[index]?.kind === 'failed');
  const result = { review: { commit: head, ...counts, failed } };
  note(run, result);
  if (pipeline.job !== 'pipeline') return 'next';

  if (counts.p1 > 0 && pipeline.fixRoundsLeft > 0) {
    const { added } = await performLocally('addTasks', 'Turn P1 findings into tasks', {
      ...about(run),
      source: { review: head },
    });
    note(run, { fixRoundsLeft: pipeline.fixRoundsLeft - 1 });
    if (added > 0) return 'loop';
  }
  const objected = objection(result);
  if (!objected || pipeline.force) return 'next';
  return {
    reason: 'held',
    message: `The branch is not published, as ${objected}.`,
    next: 'See `ralph pipeline show`. Fix the branch and `ralph resume`, or publish it regardless with `ralph scm --force`.',
  };
}

async function replenish(run: Run, { unfinished, refillsLeft, review }: PipelineState): Promise<PhaseResult> {
  // Once the branch has been reviewed, what is missing is a finding.
  if (unfinished || refillsLeft === 0 || review) return 'next';
  const branch = await look(run);
  if (!branch.hasPrd || branch.empty) return 'next';
  const name = `replenish-${branch.head.slice(0, 7)}`;
  const answers = await askAll(run, branch, [{ kind: 'replenish', name }], 2);
  if (!Array.isArray(answers)) return answers;
  const [answer] = answers;
  if (answer?.kind !== 'answered' || answer.count === 0) return 'next';
  const { added } = await performLocally('addTasks', 'Add what the PRD still lacks', {
    ...about(run),
    source: { draft: name },
  });
  note(run, { refillsLeft: refillsLeft - 1 });
  return added > 0 ? 'loop' : 'next';
}

export const PHASE_HANDLERS: Record<PhaseName, PhaseHandler> = {
  async open(run, { job, route }) {
    const { planned } = await look(run);
    if (job !== 'pipeline' || !planned || !route.includes('adopt')) return 'next';
    // An earlier pipeline of this objective has left its plan on the branch.
    note(run, { route: route.filter((phase) => phase !== 'adopt') });
    return route.includes('approve-plan') ? 'approve-plan' : 'loop';
  },
  interview: asking([call('interview')], 1),
  research: asking([call('research', 'repository'), call('research', 'practice')], 1),
  draft: asking([call('draft')], DRAFT_TRIES, ([answer], pipeline) =>
    answer?.kind === 'failed' ? noPlan(answer.reason, pipeline) : 'next',
  ),
  analyze: asking([call('analyze')], 1, ([answer]) =>
    answer?.kind === 'answered' && answer.count > 0 ? 'next' : { after: 'refine' },
  ),
  // If it fails, the first draft stands.
  refine: asking([call('refine')], 2),
  async 'approve-plan'(run, { approved }) {
    if (approved === 'approve-plan') return 'next';
    const { file } = await performLocally('showPlan', 'Show the plan', about(run));
    return {
      reason: 'approval',
      message: `The plan waits for you. You can edit it first: ${file}`,
      next: 'Run it with `ralph approve`.',
    };
  },
  async adopt(run, { route }) {
    if (!route.includes('approve-plan')) await performLocally('showPlan', 'Show the plan', about(run));
    const { problem } = await performLocally('adoptPlan', 'Commit the plan', about(run));
    return problem === null
      ? 'next'
      : { reason: 'approval', message: problem, next: 'Correct it, then run `ralph approve`.' };
  },
  async loop(run, { log }) {
    const ending = await runLoop(run, log.filter(({ phase }) => phase === 'loop').length);
    if (!['done', 'set_aside', 'red'].includes(ending.reason)) return ending;
    if (run.nudged && run.state.edits.length > 0) return 'again';
    note(run, { unfinished: ending.reason === 'done' ? null : ending });
    return run.state.counts?.done ? 'next' : 'end';
  },
  replenish,
  review,
  'approve-push': async (_, { approved }) =>
    approved === 'approve-push'
      ? 'next'
      : {
          reason: 'approval',
          message: 'The branch is ready, and has not been pushed.',
          next: 'Publish it with `ralph approve`.',
        },
  async scm(run) {
    const result = await run.during(
      perform('publishBranch', 'Push, and open the pull request', { ...about(run), state: run.state }),
    );
    if (result.kind === 'held') return { reason: 'held', message: result.message, next: result.next };
    note(run, { delivery: result.delivery });
    return 'next';
  },
  // A task may have been requeued while the rest was being reviewed.
  end: async (run, pipeline) =>
    pipeline.job === 'pipeline' && run.state.edits.length > 0 ? 'loop' : lastEnding(pipeline),
};
