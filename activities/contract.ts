import type { WorkerLease } from '../domain/remote/lease.ts';
import type { SealedSubmission, SubmissionResult } from '../domain/remote/submission.ts';

// Types only: this is all that workflows know of activities.

import type { Move } from '../domain/agent/conversation/moves.ts';
import type { AgentOutcome, ProviderName } from '../domain/agent/provider.ts';
import type {
  AttemptInput,
  AttemptOutcome,
  DiagnosisInput,
  Interruption,
  PreparationStep,
  ProjectCheckState,
  PromptContext,
  Refusal,
  ToolStats,
} from '../domain/attempt/attempt.ts';
import type { QueueEntry } from '../domain/merge-queue/queue.ts';
import type { Delivery } from '../domain/pipeline/pipeline.ts';
import type { PlanEdit } from '../domain/plan/task.ts';
import type { Diagnosis } from '../domain/recovery/playbook.ts';
import type { RunEvent } from '../domain/reporting/events.ts';
import type { Budget } from '../domain/run/budget.ts';
import type { HookCall } from '../domain/run/hooks.ts';
import type { RunState } from '../domain/run/state.ts';
import type { Usage } from '../domain/run/usage.ts';
import type { ScheduleSnapshot, SchedulingInput } from '../domain/scheduling/schedule-snapshot.ts';
import type { Inspection, Proof } from '../domain/verification/proof.ts';

/** Every input names its run, and an activity refuses any run but the one in the owner-only spec file. */
export interface InRun {
  runId: string;
}

/** For work of the loop's own that needs a worktree. */
export interface InSlot extends InRun {
  slot: number;
}

export interface SyncRequest extends InRun, SchedulingInput {
  /** Before the first task, the statuses in the user's copy of the plan are taken as they stand. */
  first: boolean;
  edits: PlanEdit[];
  projectCheck: ProjectCheckState;
  /** The commit that the project check last ran on, if it passed. */
  greenAt: string | null;
}

export interface SyncResult {
  head: string;
  schedule: ScheduleSnapshot;
  undelivered: string | null;
  /** The tasks whose edits could not be made. */
  unedited: string[];
  hasProjectCheck: boolean;
  /** The head has the same code as `greenAt`. */
  stillGreen: boolean;
}

export interface AttemptRequest extends InRun {
  input: AttemptInput;
}

/** A request about the files of an attempt, as they were when `tree` was captured. */
export interface WorkRequest extends AttemptRequest {
  tree: string;
}

export interface CheckRequest extends WorkRequest {
  /** Null for the project check. */
  taskId: string | null;
  /** The tree has the base's tests in place of the agent's. */
  baseline: boolean;
}

export interface ReviewRequest extends WorkRequest {
  taskIds: string[];
  /** Why a reviewer must decide. */
  about: string[];
  /** Counts the reviews of this attempt. */
  number: number;
  allowance: Budget;
}

export interface ReviewResult {
  outcome: { kind: 'approved' } | { kind: 'rejected' | 'failed'; reason: string } | Interruption;
  usage: Usage;
}

export interface LandRequest extends WorkRequest {
  /** The tip of the branch, which must have the same code as the order's base. */
  head: string;
  taskIds: string[];
  proof: Proof;
  /** A person's approval stood in for a review. */
  approved: boolean;
}

export interface AgentResult {
  outcome: AgentOutcome;
  usage: Usage;
  stats: ToolStats;
  /** The reason that the agent gave for being blocked. */
  blocker: string | null;
  question: string | null;
  claimsDone: boolean;
  work: Work;
  /** Whether it changed the files that it was given, which may have been an earlier attempt's. */
  touched: boolean;
}

export interface DiagnosisRequest extends InRun {
  input: DiagnosisInput;
}

export interface DiagnosisResult {
  outcome: { kind: 'diagnosed'; diagnosis: Diagnosis } | { kind: 'failed'; reason: string } | Interruption;
  usage: Usage;
}

export interface Announcement extends InRun {
  /** The same for every try. */
  id: string;
  event: RunEvent;
}

export type Work = { kind: 'fit'; inspection: Inspection } | { kind: 'unfit'; reason: string };

/** `flaky`: it has failed before on the very same files. */
export type CheckVerdict = { passed: true; flaky?: true } | { passed: false; refusal: Refusal };

export type LandResult =
  | { kind: 'landed'; commit: string }
  | ({ kind: 'refused' } & Refusal)
  | { kind: 'outrun' }
  /** A commit hook rewrote the code, which must be checked again. */
  | { kind: 'rewritten'; inspection: Inspection };

export interface MirrorRequest extends InRun {
  /** Counts the loop's updates, so that one that is replayed is not told twice. */
  revision: number;
  state: RunState;
  events: RunEvent[];
  announcing: boolean;
}

/** One question to a read-only agent of a pipeline. An answer that was accepted is kept by its name, and never asked for again. */
export interface PipelineCall {
  kind: 'interview' | 'research' | 'draft' | 'analyze' | 'refine' | 'replenish' | 'review';
  name: string;
  /** What a researcher or a reviewer is to look at. */
  lens?: string;
}

export interface InPipeline extends InRun {
  pipelineId: string;
}

export interface AskRequest extends InPipeline, BranchRange {
  call: PipelineCall;
  sequence: number;
  lane: number;
  lease?: WorkerLease;
  provider: ProviderName;
  allowance: Budget;
  /** Its last answer was refused, and it is to be told why. */
  repair: boolean;
}

export interface AskResult {
  /** `count`: of the gaps, tasks, questions or findings in the answer. */
  outcome: { kind: 'answered'; count: number } | { kind: 'failed'; reason: string } | Interruption;
  usage: Usage;
}

export interface BranchRange {
  head: string;
  /** The commit, or the empty tree, that the work is compared with. */
  base: string;
}

export interface PublishRequest extends InPipeline {
  state: RunState;
}

export type Published =
  { kind: 'published'; delivery: Delivery } | { kind: 'held'; message: string; next: string };

/** Names a conversation of the built-in agent, whose spec is in this folder of RALPH_HOME. */
export interface ConversationRef {
  runId: string | null;
  folder: string;
  id: string;
  lease?: WorkerLease;
}

/** What an activity returns in place of its result when its agent is the built-in one, which has still to work. */
export interface ConversationRequest {
  conversation: ConversationRef;
  /** For the id of its workflow. */
  name: string;
}

export interface ConversationProgress {
  move: Move;
  /** How many entries the transcript has. */
  entries: number;
}

export interface ConversationActivities {
  lookAtConversation(request: ConversationRef): Promise<ConversationProgress>;
  callModel(request: ConversationRef & { turn: number }): Promise<ConversationProgress>;
  compact(request: ConversationRef): Promise<ConversationProgress>;
  useTool(request: ConversationRef & { at: number; index: number }): Promise<ConversationProgress>;
  /** Stops the command of a conversation that was cut short. */
  endConversation(request: ConversationRef): Promise<ConversationProgress>;
}

export interface Activities extends ConversationActivities {
  /** Has a read-only agent prepare something for a builder's prompt. It is never fatal. */
  runPrelude(
    request: AttemptRequest & { preparationStep: PreparationStep },
  ): Promise<{ usage: Usage } | ConversationRequest>;
  /** `empty`: it has nothing that its base lacks. `planned`: the branch has its plan already. */
  lookAtBranch(
    request: InPipeline,
  ): Promise<BranchRange & { empty: boolean; planned: boolean; hasPrd: boolean; reviewers: string[] }>;
  ask(request: AskRequest): Promise<AskResult | ConversationRequest>;
  /** Stops the calls that were cut short. */
  endCalls(request: InRun & { calls: { name: string; sequence: number }[] }): Promise<{ usage: Usage }>;
  showPlan(request: InPipeline): Promise<{ file: string }>;
  /** Commits the draft, as the user may have edited it, to the pipeline's branch. */
  adoptPlan(request: InPipeline): Promise<{ problem: string | null }>;
  /** From a replenishing call's answer, or from a review's P1 findings. */
  addTasks(
    request: InPipeline & { source: { draft: string } | { review: string } },
  ): Promise<{ added: number }>;
  collectFindings(
    request: InPipeline & { head: string; calls: PipelineCall[] },
  ): Promise<{ p1: number; findings: number }>;
  /** Pushes the branch, and opens or updates its pull request. */
  publishBranch(request: PublishRequest): Promise<Published>;
  /** Takes in the user's edits and commits, hands over landed work, and reads what is left to do. */
  syncPlan(request: SyncRequest): Promise<SyncResult | { needsRebase: true }>;
  /** The same, but first putting the run's work on top of the user's new commits, which takes a check. */
  rebaseAndSync(request: SyncRequest & InSlot): Promise<SyncResult>;
  /** Reads what is left to do, and changes nothing. */
  surveyPlan(request: SyncRequest): Promise<Pick<SyncResult, 'head' | 'schedule'>>;
  arrangeQueue(request: InRun & { queue: QueueEntry[]; head: string }): Promise<{ entries: QueueEntry[] }>;
  /** Gives the worktree the attempt's work as merged with the order's base, and applies the gates to that. */
  moveWork(request: WorkRequest): Promise<Inspection>;
  checkProject(request: InSlot & { commit: string }): Promise<CheckVerdict>;
  /** Which of these tasks' own checks fail on a commit. */
  tryTaskChecks(request: InSlot & { commit: string; taskIds: string[] }): Promise<{ failing: string[] }>;
  /** Readies a worktree at the base, with the work of the last attempt in it, and applies the gates to that. */
  prepareWorktree(request: AttemptRequest): Promise<Inspection & { conflicted: boolean }>;
  /** Prepares the worktree if that is still to do, runs or adopts the agent, captures its work and applies the gates. */
  runAgent(
    request: AttemptRequest & { promptContext: PromptContext },
  ): Promise<AgentResult | ConversationRequest>;
  runCheck(request: CheckRequest): Promise<CheckVerdict>;
  applyLateGates(request: WorkRequest): Promise<CheckVerdict>;
  review(request: ReviewRequest): Promise<ReviewResult | ConversationRequest>;
  land(request: LandRequest): Promise<LandResult>;
  /** Stops whatever still runs, and saves the attempt's files under its ref. */
  keepWork(request: AttemptRequest & { outcome: AttemptOutcome }): Promise<{ usage: Usage }>;
  /** Has a read-only agent say why a task keeps failing. */
  diagnose(request: DiagnosisRequest): Promise<DiagnosisResult | ConversationRequest>;
  /** Stops a diagnosis that was cut short. */
  endDiagnosis(request: DiagnosisRequest): Promise<{ usage: Usage }>;
  runHook(request: Announcement & HookCall): Promise<InRun>;
  notify(request: Announcement): Promise<InRun>;
  mirror(request: MirrorRequest): Promise<InRun>;
}

/** What only workers on several hosts are asked for. */
export interface RemoteActivities {
  /** Does there what `ralph run` does before a run, and starts it. */
  openRun(request: SealedSubmission): Promise<SubmissionResult>;
  takeSeat(request: InRun & { taskId: string | null }): Promise<WorkerLease>;
  leaveSeat(request: InRun & { lease: WorkerLease }): Promise<InRun>;
  /** Makes sure that a lost host can no longer land an attempt. `commit`: it had done so already. */
  revokeAttempt(request: AttemptRequest): Promise<{ commit: string | null; usage: Usage }>;
}
