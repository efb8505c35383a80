import { join } from 'node:path';
import type { SlotInput } from '../domain/attempt/attempt.ts';
import type { Task } from '../domain/plan/task.ts';
import type { TaskSummary } from '../domain/run/snapshot.ts';
import type { RunSpec } from '../domain/run/spec.ts';
import { LastDelivered } from '../workspace/git/checkout/last-delivered.ts';
import type { Git } from '../workspace/git/git.ts';
import { lockPaths } from '../workspace/git/locks.ts';
import { filesAround } from '../workspace/git/project-files.ts';
import { namesIn } from '../workspace/paths.ts';
import type { PlanStore } from '../workspace/plan/files/store.ts';
import type { Documents } from '../workspace/plan/format.ts';
import { type Plan, requireValid } from '../workspace/plan/read.ts';
import { openPlanStore, RepairPlan } from '../workspace/plan/repair-plan.ts';
import { registerProjectSecrets } from '../workspace/secrets/known.ts';
import type { Checkout } from '../workspace/store/checkout.ts';
import { LEARNINGS } from '../workspace/store/learnings.ts';
import { Journal } from '../workspace/store/run-files/journal.ts';
import { RunFiles } from '../workspace/store/run-files/layout.ts';
import { detectCheck } from '../workspace/toolchains/detect.ts';
import { CheckLimit } from './checks/limit.ts';
import { FlakyFailures } from './checks/results/flaky-failures.ts';
import { CheckResults } from './checks/results/store.ts';
import { Ledger } from './reporting/ledger.ts';
import { gitIn } from './sandbox/branch-hooks.ts';
import { sandboxPolicyOf } from './sandbox/confine.ts';
import { configureFilters } from './sandbox/filters.ts';
import { SharedInstalls } from './worktrees/shared-installs.ts';
import { Slot } from './worktrees/slot.ts';

/** The operations that differ on a team's workers, where several hosts move a remote branch by compare-and-swap. */
export interface Remote {
  /** Whether the submitted plan still has to be committed to the branch. */
  newPlan: boolean;
  move(from: string | null, to: string): Promise<void>;
  /** Checks out the branch for a hook, since there is no user's checkout. Returns the folder and this host's log. */
  readyForHook(slot: Slot, fresh: boolean): Promise<{ cwd: string; log: string }>;
  /** Returns whether the commit is now on the branch. */
  land(input: SlotInput, commit: string): Promise<boolean>;
}

/** What the activities of one run share. Everything in memory here can be rebuilt from disk. */
export class RunContext {
  readonly git: Git;
  readonly plans: PlanStore;

  readonly journal: Journal;
  readonly ledger: Ledger;
  private readonly slots = new Map<string, Slot>();
  readonly checkLimit: CheckLimit;
  /** How many agents may run at once, as last published. A command can change it without changing the spec. */
  parallel: number;
  readonly checkResults: CheckResults;
  readonly flakyFailures: FlakyFailures;
  readonly sharedInstalls: SharedInstalls;
  readonly lastDelivered: LastDelivered;
  /** The tasks to show in the run's snapshot. */
  tasks: TaskSummary[];
  planDigest = '';
  /** The user's copy of the plan at the last sync that read an edit. */
  lastSeenPlan: Documents | null = null;
  /** Set by a landing, so that the next sync need not ask git how the branches relate. */
  justLanded: { base: string; commit: string } | undefined;
  /** The user's commit on which a rebase last failed, so that it is not tried again before every task. */
  failedRebase: { theirs: string; reason: string } | undefined;

  /** The commit hooks have refused a commit to the user's branch, and accepted it on the run's. */
  hooksForbidStartBranch = false;
  /** The prepare-commit-msg hook has asked for a terminal. */
  skipsMessagePrompt = false;

  /** The last work that a project check refused, unless other work has passed since. */
  lastRegression: { signature: string | undefined; owner: string } | undefined;

  remote: Remote | undefined;

  private locks: string[] | undefined;

  constructor(
    readonly checkout: Checkout,
    readonly spec: RunSpec,
    readonly layout = new RunFiles(checkout, spec),
  ) {
    registerProjectSecrets(checkout.root);
    this.git = gitIn(checkout);
    this.plans = openPlanStore(checkout, this.git, spec);

    this.journal = new Journal(this.layout.journal);
    this.parallel = spec.limits.parallel;
    this.checkLimit = new CheckLimit(
      () => this.spec.maxChecks ?? this.parallel,
      () => this.workSlots(),
    );
    this.checkResults = new CheckResults(checkout, spec.runId);
    this.flakyFailures = new FlakyFailures(checkout);
    this.sharedInstalls = new SharedInstalls(checkout, spec.runId);
    this.lastDelivered = new LastDelivered(checkout, spec.branch);
    const snapshot = checkout.snapshot.read();
    this.tasks = snapshot?.tasks ?? [];
    this.ledger = new Ledger(this.layout, spec.runId, snapshot);
  }

  /** The plan, if this run is a round of work on a pull request. */
  get repair(): RepairPlan | undefined {
    return this.plans instanceof RepairPlan ? this.plans : undefined;
  }

  /**
   * Applies a spec that a command has changed. The slots, and the activities that use them, are not affected.
   */
  reconfigure(spec: RunSpec): void {
    Object.assign(this.spec, spec);
  }

  slot(name: string): Slot {
    const configure = async (slot: Slot): Promise<void> =>
      configureFilters(slot.worktree, sandboxPolicyOf({ run: this, slot }));
    const slot =
      this.slots.get(name) ?? new Slot(this.checkout, this.git, name, this.spec.project, configure);
    this.slots.set(name, slot);
    return slot;
  }

  /** Where checks and commit hooks run. No agent ever works there. */
  checkSlot(number: number): Slot {
    return this.slot(`check-${number}`);
  }

  /** Where tasks are built. */
  workSlot(number: number): Slot {
    return this.slot(String(number));
  }

  /** Where a read-only agent works. Its changes to the worktree are discarded. */
  readOnlySlot(number: number): Slot {
    return this.slot(`read-${number}`);
  }

  /** Every slot that has been used for building or checking. */
  workSlots(): Slot[] {
    return this.used(/^(?:check-)?\d+$/);
  }

  readOnlySlots(): Slot[] {
    return this.used(/^read-\d+$/);
  }

  private used(names: RegExp): Slot[] {
    return namesIn(this.checkout.privatePath('slots')).flatMap((name) =>
      names.test(name) ? this.slot(name) : [],
    );
  }

  /** The lock files that would keep git from fast-forwarding the user's checkout. */
  async checkoutLocks(): Promise<string[]> {
    this.locks ??= await lockPaths(this.git, ['index', 'HEAD', `refs/heads/${this.spec.startBranch}`]);
    return this.locks;
  }

  /** If the project had no tests, the command that runs its first tests is fixed for the rest of the run. */
  async adoptProjectCheck(commit: string): Promise<void> {
    const { detectsChecks, project } = this.spec;
    if (this.spec.projectCheck !== null || !detectsChecks) return;
    const projectCheck = await detectCheck(await filesAround(this.git, commit, project), project);
    if (projectCheck === null) return;
    // A command may have changed the options on disk since they were read.
    this.checkout.spec.write({ ...(this.checkout.spec.read() ?? this.spec), projectCheck });
    this.spec.projectCheck = projectCheck;
    this.journal.append('check-found', {
      event: 'notice',
      message: `The project now has a check: ${projectCheck}`,
    });
  }

  /** Whether ralph itself writes this file: the plan, the progress log or a learning. */
  isBookkeeping(path: string): boolean {
    return (
      this.plans.owns(path) ||
      (path.startsWith(`${join(this.spec.project, LEARNINGS)}/`) && path.endsWith('.md'))
    );
  }

  async planAt(commit: string): Promise<Plan> {
    const { path } = this.spec.files.plan;
    const documents = await this.plans.at(commit);
    if (!documents) throw new Error(`The plan ${path} is missing from the branch ${this.spec.branch}.`);
    return requireValid(await this.plans.parse(documents), path);
  }

  /** The plan at a commit. If that commit has no plan, the plan in the checkout. */
  async planIfAny(commit: string): Promise<Plan | undefined> {
    const documents = (await this.plans.at(commit)) ?? this.plans.inCheckout();
    return documents ? this.plans.parse(documents) : undefined;
  }

  async taskAt(commit: string, taskId: string): Promise<{ plan: Plan; task: Task }> {
    const plan = await this.planAt(commit);
    const task = plan.graph.byId.get(taskId);
    if (!task) throw new Error(`The task ${taskId} is missing from the plan.`);
    return { plan, task };
  }
}

/** A run, and one of its slots. */
export interface SlotContext {
  run: RunContext;
  slot: Slot;
}

/** What one activity works with. */
export interface Job extends SlotContext {
  signal: AbortSignal;
}
