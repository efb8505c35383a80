// Types only. This is all that workflows know about activities.

import type { Move } from '../domain/agent/conversation/moves.ts';
import type { ProviderName } from '../domain/agent/provider.ts';
import type {
  AttemptInput,
  DiagnosisInput,
  PreparationStep,
  PromptContext,
} from '../domain/attempt/attempt.ts';
import type { Failure, ReviewReason } from '../domain/attempt/failure.ts';
import type {
  AttemptOutcome,
  BuildResult,
  Interruption,
  ProviderRefusal,
  RestoredWork,
} from '../domain/attempt/outcome.ts';
import type { PickInput, PickResult } from '../domain/candidates/pick.ts';
import type { QueueEntry } from '../domain/merge-queue/queue.ts';
import type { PipelineCall, Publication, PublishObstacle } from '../domain/pipeline/pipeline.ts';
import type { RepairResult } from '../domain/pipeline/repair.ts';
import type { RoundFacts } from '../domain/pipeline/repair-result.ts';
import type { PlanEdit } from '../domain/plan/task.ts';
import type { Diagnosis } from '../domain/recovery/playbook.ts';
import type {
  DoneChecksResult,
  RegressionReviewInput,
  RegressionReviewResult,
} from '../domain/regressions/regression.ts';
import type { WorkerLease } from '../domain/remote/lease.ts';
import type { SealedSubmission, SubmissionResult } from '../domain/remote/submission.ts';
import type { HookCall } from '../domain/run/hooks.ts';
import type { Budget } from '../domain/run/spending/budget.ts';
import type { Usage } from '../domain/run/spending/usage.ts';
import type { RunState } from '../domain/run/state.ts';
import type { WorkflowEvent } from '../domain/run/workflow-events.ts';
import type { ScheduleSnapshot, SchedulingInput } from '../domain/scheduling/schedule-snapshot.ts';
import type { Inspection, Proof } from '../domain/verification/proof.ts';
import type { Passed, Refused, Unconfirmed, VerificationInput } from '../domain/verification/verification.ts';

/** Every input names its run. An activity refuses a run that has no owner-only spec file. */
export interface InRun {
  runId: string;
}

/** For the loop's own work that needs a worktree. */
export interface InSlot extends InRun {
  slot: number;
}

export interface InPipeline extends InRun {
  pipelineId: string;
}

export interface AttemptRequest extends InRun {
  input: AttemptInput;
}

export interface DiagnosisRequest extends InRun {
  input: DiagnosisInput;
}

export interface VerificationRequest extends InRun {
  input: VerificationInput;
}

/** `tree` is the candidate's tree, or the result of merging it onto `input.base`. */
export interface TreeRequest extends VerificationRequest {
  tree: string;
}

export interface CheckRequest extends VerificationRequest {
  inspection: Inspection;
}

export interface ConfirmRequest extends CheckRequest {
  failed: Unconfirmed;
  /** The inspection of the candidate on its origin. */
  own: Inspection;
}

/** `flaky`: the check failed earlier on the same tree. */
export type CheckVerdict = { passed: true; flaky?: true } | { passed: false; failure: Failure };

export interface ReviewRequest extends TreeRequest {
  taskIds: string[];
  reasons: ReviewReason[];
  /** Counts the reviews of this attempt, from 1. */
  number: number;
}

export interface ReviewResult {
  outcome:
    | { kind: 'approved' }
    | { kind: 'rejected'; reason: string }
    | { kind: 'failed'; reason: string }
    | { kind: 'over_budget' }
    | ProviderRefusal;
  usage: Usage;
}

export interface LandRequest extends TreeRequest {
  /** The tip of the branch, which must have the same code as `input.base`. */
  head: string;
  taskIds: string[];
  proof: Proof;
}

export type LandResult =
  | { kind: 'landed'; commit: string }
  | Refused
  | { kind: 'stale_base' }
  /** A commit hook rewrote the code, so it must be checked again. */
  | { kind: 'rewritten'; inspection: Inspection };

export interface DiagnosisResult {
  outcome: { kind: 'diagnosed'; diagnosis: Diagnosis } | { kind: 'failed'; reason: string } | Interruption;
  usage: Usage;
}

export interface DoneChecksRequest extends InSlot {
  commit: string;
  /** The ids of the checks to leave out. */
  replaced: string[];
}

export interface RegressionReviewRequest extends InRun {
  input: RegressionReviewInput;
}

export interface SyncRequest extends InRun, SchedulingInput {
  /** The run's first sync accepts the statuses in the user's copy of the plan as they are. */
  first: boolean;
  /** The run has been waiting for a person since its last sync, so their edit may reopen a task that is done. */
  afterWait?: boolean;
  edits: PlanEdit[];

  /** The commit that the project check last ran on, if it passed. */
  greenAt: string | null;
  /** The sequence numbers of the active agents. */
  activeSequences: number[];
}

export interface ScheduleResult {
  head: string;
  schedule: ScheduleSnapshot;
}

export interface SyncResult extends ScheduleResult {
  undelivered: RunState['undelivered'];
  /** The tasks whose edits could not be written. */
  unedited: string[];
  /** The tasks that were to be skipped or requeued, and that the plan does not have. */
  unknownTaskIds?: string[];
  /** What the run had landed, and the user has since dropped from the branch. */
  dropped?: { commits: number; tasks: number };
  hasProjectCheck: boolean;
  /** The head has the same code as `greenAt`. */
  stillGreen: boolean;
}

export interface PublishStateRequest extends InRun {
  /** Counts the run's publications, so that a repeated one does not append its events twice. */
  revision: number;
  state: RunState;
  events: WorkflowEvent[];
  /** Hooks or notifications are still due. */
  announcing: boolean;
  /** A command is waiting, so a team's worker pushes this state at once instead of batching it. */
  urgent: boolean;
}

export interface Announcement extends InRun {
  /** The same for every retry. */
  id: string;
  event: WorkflowEvent;
}

export interface BranchRange {
  head: string;
  /** The commit, or the empty tree, that `head` is compared with. */
  base: string;
}

export interface BranchInfo extends BranchRange {
  /** The branch has no changes from its base. */
  empty: boolean;
  /** The branch already has its plan. */
  planned: boolean;
  hasPrd: boolean;
  reviewers: string[];
}

export interface AskRequest extends InPipeline, BranchRange {
  call: PipelineCall;
  sequence: number;
  slot: number;
  lease?: WorkerLease;
  provider: ProviderName;
  allowance: Budget;
  /** The last answer was refused, and the prompt says why. */
  repair: boolean;
  /** For a team's run: the guidance that the agent's host is to put in prompts. */
  guidance?: string[];
}

export interface AskResult {
  /** `count` is the number of gaps, tasks, questions or findings in the answer. */
  outcome: { kind: 'answered'; count: number } | { kind: 'failed'; reason: string } | Interruption;
  usage: Usage;
}

export interface PublishBranchRequest extends InPipeline {
  state: RunState;
}

export type PublishBranchResult = { publication: Publication } | { obstacle: PublishObstacle };

/** Identifies a conversation of the built-in agent. Its spec is in `folder`, under RALPH_HOME. */
export interface ConversationRef {
  runId: string | null;
  folder: string;
  id: string;
  lease?: WorkerLease;
}

/** What an agent activity returns when the built-in agent must first run this conversation. */
export interface ConversationRequest {
  conversation: ConversationRef;
  /** The last part of the child workflow's id. */
  name: string;
}

export interface ConversationProgress {
  move: Move;
  /** The number of entries in the transcript. */
  entries: number;
}

// The activities are grouped by the timeouts and retries that fit them; see workflows/shared/activities.ts.

/** Each starts or adopts an agent. */
export interface AgentActivities {
  /** Has a read-only agent prepare a part of a builder's prompt. Its failure is ignored. */
  runPreparationStep(
    request: AttemptRequest & { step: PreparationStep },
  ): Promise<{ usage: Usage } | ConversationRequest>;
  /** Prepares the worktree, runs the builder, and commits its files as a candidate. */
  build(
    request: AttemptRequest & { promptContext: PromptContext },
  ): Promise<BuildResult | ConversationRequest>;
  review(request: ReviewRequest): Promise<ReviewResult | ConversationRequest>;
  /** Has a read-only agent pick the best of an attempt's candidates. */
  pickCandidate(request: InRun & { input: PickInput }): Promise<PickResult | ConversationRequest>;
  /** Has a read-only agent explain why a task keeps failing. */
  diagnose(request: DiagnosisRequest): Promise<DiagnosisResult | ConversationRequest>;
  /** Has a read-only agent judge whether a later task was meant to break a done task's check. */
  reviewRegression(request: RegressionReviewRequest): Promise<RegressionReviewResult | ConversationRequest>;
  ask(request: AskRequest): Promise<AskResult | ConversationRequest>;
}

/** Each may run the project's set-up, checks or hooks. */
export interface CommandActivities {
  /** Makes a candidate from earlier or submitted work, without a builder. */
  restoreCandidate(request: AttemptRequest): Promise<RestoredWork>;
  /** Checks out the candidate and applies the gates. */
  inspectCandidate(request: VerificationRequest): Promise<Inspection>;
  /** Checks out the candidate as the merge queue has merged it onto `input.base`, and applies the gates. */
  inspectPlacement(request: TreeRequest): Promise<Inspection>;
  /** Runs the checks on the inspected tree, compares them with the base, and measures what they prove. */
  checkCandidate(request: CheckRequest): Promise<Passed | Refused>;
  /** Like `checkCandidate`, but returns at the first new failure, before repeating it. */
  checkCandidateOnce(request: CheckRequest): Promise<Passed | Refused | Unconfirmed>;
  /**
   * Repeats a failure of `checkCandidateOnce`. Returns a refusal only if the candidate fails without any
   * other task's work.
   */
  confirmFailure(request: ConfirmRequest): Promise<{ refusal: Refused | null }>;
  land(request: LandRequest): Promise<LandResult>;
  /** Runs before the first agent, and fails for a fault that no agent can fix. */
  tryProject(request: InSlot & { commit: string }): Promise<CheckVerdict>;
  checkProject(request: InSlot & { commit: string }): Promise<CheckVerdict>;
  /** Returns which of the tasks' own checks fail on a commit. */
  tryTaskChecks(request: InSlot & { commit: string; taskIds: string[] }): Promise<{ failing: string[] }>;
  /** Runs the own checks of the done tasks again, and finds the commit that broke one that fails. */
  checkDoneTasks(request: DoneChecksRequest): Promise<DoneChecksResult>;
  /** Like `syncPlan`, but first rebases the run's work on the user's new commits and checks the result. */
  rebaseAndSync(request: SyncRequest & InSlot): Promise<SyncResult>;
  /**
   * Merges a commit into a round of work on a pull request, and checks the result. The commit is `pushed`, or
   * else the one in the round's spec.
   */
  mergeIntoRound(request: InSlot & { pushed: string | null }): Promise<{ hasTasks: boolean }>;
  runHook(request: Announcement & HookCall): Promise<InRun>;
}

/** Each stops processes and saves their work. They must also run when the disk is full. */
export interface CleanupActivities {
  /** Saves an attempt that did not land under its ref, with its evidence. */
  keepWork(request: AttemptRequest & { outcome: AttemptOutcome }): Promise<{ usage: Usage }>;
  endDiagnosis(request: DiagnosisRequest): Promise<{ usage: Usage }>;
  endRegressionReview(request: RegressionReviewRequest): Promise<{ usage: Usage }>;
  endCalls(request: InRun & { calls: { name: string; sequence: number }[] }): Promise<{ usage: Usage }>;
  endConversation(request: ConversationRef): Promise<ConversationProgress>;
}

/** Each reads or changes the run's branch and plan with git, and needs no worktree. */
export interface BranchActivities {
  /** Takes in the user's plan edits and commits, delivers landed work, and reads what is left to do. */
  syncPlan(request: SyncRequest): Promise<SyncResult | { needsRebase: true }>;
  /** Reads what is left to do, and changes nothing. */
  readSchedule(request: SyncRequest): Promise<ScheduleResult>;
  arrangeQueue(request: InRun & { queue: QueueEntry[]; head: string }): Promise<{ entries: QueueEntry[] }>;
  inspectBranch(request: InPipeline): Promise<BranchInfo>;
  showPlan(request: InPipeline): Promise<{ file: string }>;
  /** Commits the draft, with any edits by the user, to the pipeline's branch. */
  adoptPlan(request: InPipeline & { approvedDraft?: string }): Promise<{ problem: string | null }>;
  /** Adds tasks from a `replenish` call's answer, or from a review's P1 findings. */
  addTasks(
    request: InPipeline & { source: { draft: string } | { review: string } },
  ): Promise<{ added: number }>;
  collectFindings(
    request: InPipeline & { head: string; calls: PipelineCall[] },
  ): Promise<{ p1: number; findings: number }>;
}

/** On a checkout's own worker, each only reads or writes ralph's files. */
export interface FileActivities {
  /** Writes the run's state and events to `.ralph/` and to its snapshot. */
  publishState(request: PublishStateRequest): Promise<InRun>;
  /** How long the machine has slept since a given time. */
  timeAsleep(request: InRun & { since: number }): Promise<{ ms: number }>;
  readConversation(request: ConversationRef): Promise<ConversationProgress>;
}

export interface ConversationActivities {
  callModel(request: ConversationRef & { turn: number }): Promise<ConversationProgress>;
  compact(request: ConversationRef): Promise<ConversationProgress>;
  useTool(request: ConversationRef & { at: number; index: number }): Promise<ConversationProgress>;
}

export interface PublishActivities {
  /** Pushes the branch, and opens or updates its pull request. */
  publishBranch(request: PublishBranchRequest): Promise<PublishBranchResult>;
  /**
   * Pushes a round's commits to its pull request. `ahead` is a person's commit that must be merged first, and
   * `merged` lists those that the round has already tried to merge.
   */
  pushRound(
    request: InRun & Pick<RoundFacts, 'setAside'> & { merged: string[] },
  ): Promise<{ result: RepairResult } | { ahead: { commit: string } } | { obstacle: PublishObstacle }>;
}

export interface NotificationActivities {
  notify(request: Announcement): Promise<InRun>;
}

export interface ChildActivities {
  /**
   * Waits for a child workflow that was started before continue-as-new. `result` is null if it is not signed.
   */
  awaitChild(request: InRun & { workflowId: string; executionId: string }): Promise<{ result: unknown }>;
  terminateChild(request: InRun & { workflowId: string }): Promise<InRun>;
}

export type Activities = AgentActivities &
  ChildActivities &
  CommandActivities &
  CleanupActivities &
  BranchActivities &
  FileActivities &
  ConversationActivities &
  PublishActivities &
  NotificationActivities;

export type { ForgeActivities } from './forge/contract.ts';

export interface LeaseActivities {
  acquireLease(request: InRun & { taskId: string | null }): Promise<WorkerLease>;
}

/** Only a team's workers have these. */
export interface TeamActivities {
  /** Does on a worker what `ralph run` does in a checkout: preflight, then starting the workflow. */
  openRun(request: SealedSubmission): Promise<SubmissionResult>;
  releaseLease(request: InRun & { lease: WorkerLease }): Promise<InRun>;
  /** Prevents a lost host from landing an attempt. `commit` is set if the attempt had already landed. */
  revokeAttempt(request: AttemptRequest): Promise<{ commit: string | null; usage: Usage }>;
}

/** The parameter and the result of one activity. */
export type RequestOf<Name extends keyof Activities> = Parameters<Activities[Name]>[0];
export type ResultOf<Name extends keyof Activities> = Awaited<ReturnType<Activities[Name]>>;
