import type { InPipeline } from '../../activities/contract.ts';
import {
  finalStop,
  type PhaseName,
  type PipelineCall,
  type PipelineState,
  reviewObjects,
  withPipeline,
} from '../../domain/pipeline/pipeline.ts';
import { pullIn } from '../../domain/pipeline/publication.ts';
import { elapsedMs } from '../../domain/run/spending/budget.ts';
import type { StopReason } from '../../domain/run/stop-reason.ts';
import { tryProject } from '../loop/project-checks.ts';
import { branch, forge, publishing } from '../shared/activities.ts';
import type { Run } from '../shared/run/run.ts';
import { askAll, type CallAnswer } from './calls.ts';
import { merge, push } from './repair.ts';

/** Where to go after a phase: to the next one, to the same one again, to or past a named one, or to a stop. */
export type PhaseResult = 'next' | 'again' | PhaseName | { after: PhaseName } | StopReason;
type PhaseHandler = (run: Run, pipeline: PipelineState) => Promise<PhaseResult>;

const DRAFT_TRIES = 3;
const REVIEW_TRIES = 2;

const idsOf = ({ state }: Run): InPipeline => ({ runId: state.runId, pipelineId: state.pipeline?.id ?? '' });

function updatePipeline(run: Run, change: Partial<PipelineState>): void {
  run.update(withPipeline(run.state, change));
}

function call(kind: PipelineCall['kind'], lens?: string): PipelineCall {
  return { kind, lens, name: lens ? `${kind}-${lens}` : kind };
}

/** A phase that makes some calls, then decides from their answers where to go. */
function askingPhase(
  calls: PipelineCall[],
  tries: number,
  decide: (answers: CallAnswer[], pipeline: PipelineState) => PhaseResult = () => 'next',
): PhaseHandler {
  return async (run, pipeline) => {
    const answers = await askAll(run, await branch.inspectBranch(idsOf(run)), calls, tries);
    return Array.isArray(answers) ? decide(answers, pipeline) : answers;
  };
}

async function review(run: Run, pipeline: PipelineState): Promise<PhaseResult> {
  if (pipeline.approved === 'review') return 'next';
  const info = await branch.inspectBranch(idsOf(run));
  if (info.empty && pipeline.job === 'pipeline') return 'scm';
  const { head, reviewers } = info;
  const calls = reviewers.map(
    (lens): PipelineCall => ({ kind: 'review', lens, name: `review-${lens}-${head.slice(0, 7)}` }),
  );
  const answers = await askAll(run, info, calls, REVIEW_TRIES);
  if (!Array.isArray(answers)) return answers;
  const { p1, findings } = await branch.collectFindings({ ...idsOf(run), head, calls });
  const failed = reviewers.filter((_, index) => answers[index]?.kind === 'failed');
  const result = { commit: head, p1, findings, failed };
  updatePipeline(run, { review: result });
  if (pipeline.job !== 'pipeline') return 'next';

  if (p1 > 0 && pipeline.fixRoundsLeft > 0) {
    const { added } = await branch.addTasks({ ...idsOf(run), source: { review: head } });
    updatePipeline(run, { fixRoundsLeft: pipeline.fixRoundsLeft - 1 });
    if (added > 0) return 'loop';
  }
  if (!reviewObjects(result) || pipeline.force) return 'next';
  return { code: 'review_blocks_publishing', reason: 'held', review: result };
}

/** Adds tasks for whatever the PRD asks for and the branch does not have yet. */
async function replenish(run: Run, { unfinished, refillsLeft, review }: PipelineState): Promise<PhaseResult> {
  // After the first review, anything missing is reported as a finding instead.
  if (unfinished || refillsLeft === 0 || review) return 'next';
  const info = await branch.inspectBranch(idsOf(run));
  if (!info.hasPrd || info.empty) return 'next';
  const name = `replenish-${info.head.slice(0, 7)}`;
  const answers = await askAll(run, info, [{ kind: 'replenish', name }], 2);
  if (!Array.isArray(answers)) return answers;
  const [answer] = answers;
  if (answer?.kind !== 'answered' || answer.count === 0) return 'next';
  const { added } = await branch.addTasks({ ...idsOf(run), source: { draft: name } });
  updatePipeline(run, { refillsLeft: refillsLeft - 1 });
  return added > 0 ? 'loop' : 'next';
}

/** Every phase but `loop`, which the scheduler runs. */
export const PHASE_HANDLERS: Record<Exclude<PhaseName, 'loop'>, PhaseHandler> = {
  async open(run, { job, route }) {
    const { planned, head } = await branch.inspectBranch(idsOf(run));
    // Try the project before the planner is paid. The loop would do so only afterwards.
    if (job === 'pipeline' && !planned && route.includes('draft')) await run.during(tryProject(run, head));
    if (job !== 'pipeline' || !planned || !route.includes('adopt')) return 'next';
    // An earlier pipeline for this objective has already committed its plan to the branch.
    updatePipeline(run, { route: route.filter((phase) => phase !== 'adopt') });
    return route.includes('approve-plan') ? 'approve-plan' : 'loop';
  },
  interview: askingPhase([call('interview')], 1),
  research: askingPhase([call('research', 'repository'), call('research', 'practice')], 1),
  draft: askingPhase([call('draft')], DRAFT_TRIES, ([answer], { id }) =>
    answer?.kind === 'failed'
      ? { code: 'no_plan', reason: 'error', detail: answer.reason, tries: DRAFT_TRIES, pipelineId: id }
      : 'next',
  ),
  analyze: askingPhase([call('analyze')], 1, ([answer]) =>
    answer?.kind === 'answered' && answer.count > 0 ? 'next' : { after: 'refine' },
  ),
  // If refining fails, the first draft is used.
  refine: askingPhase([call('refine')], 2),
  // If revising fails, the user is warned, and sees the draft as it was.
  revise(run, pipeline) {
    const { hint, round } = pipeline.rejection ?? { hint: '', round: 0 };
    const calls: PipelineCall[] = [{ kind: 'revise', name: `revise-${round}`, hint }];
    return askingPhase(calls, DRAFT_TRIES, () => 'approve-plan')(run, pipeline);
  },
  async 'approve-plan'(run, { approved }) {
    if (approved === 'approve-plan') return 'next';
    const { file } = await branch.showPlan(idsOf(run));
    return { code: 'plan_approval', reason: 'approval', file };
  },
  async adopt(run, { route, approvedDraft }) {
    if (!route.includes('approve-plan')) await branch.showPlan(idsOf(run));
    const { problem } = await branch.adoptPlan({ ...idsOf(run), approvedDraft });
    return problem === null ? 'next' : { code: 'invalid_draft', reason: 'approval', detail: problem };
  },
  merge,
  push,
  replenish,
  review,
  'approve-push': async (_, { approved }) =>
    approved === 'approve-push' ? 'next' : { code: 'push_approval', reason: 'approval' },
  async scm(run) {
    const result = await run.during(publishing.publishBranch({ ...idsOf(run), state: run.state }));
    if ('obstacle' in result) return { code: 'publish_blocked', reason: 'held', obstacle: result.obstacle };
    const { publication } = result;
    updatePipeline(run, { publication });
    // A draft pull request still has open tasks. It is followed when the pipeline returns to this phase with
    // them done.
    return publication.code === 'pull_request' && !publication.draft ? 'next' : 'end';
  },
  async follow(run, { publication }) {
    const pull = pullIn(publication);
    if (!publication || !pull) return 'next';
    const { runId, usage, clock } = run.state;
    await forge.startFollowing({ runId, start: { ...pull, usage, spentMs: elapsedMs(clock, Date.now()) } });
    updatePipeline(run, { publication: { ...publication, followed: pull.number } });
    return 'next';
  },
  // A task may have been requeued while the rest was being reviewed.
  end: async (run, pipeline) =>
    pipeline.job === 'pipeline' && run.state.edits.length > 0
      ? 'loop'
      : finalStop(pipeline, run.state.regressions.failing),
};
