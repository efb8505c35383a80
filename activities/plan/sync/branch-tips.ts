import { UserError } from '../../../domain/errors.ts';
import { fastForward } from '../../../workspace/git/checkout/fast-forward.ts';
import {
  type Branch,
  currentBranch,
  moveBranch,
  readBranches,
  resolveCommit,
} from '../../../workspace/git/refs.ts';
import type { RunContext } from '../../context.ts';
import { withConfinedHooks } from '../../sandbox/branch-hooks.ts';

/** The tips of the run's branch ("ours") and the user's branch ("theirs"). */
export class BranchTips {
  /** The tip of the run's branch when it was read. */
  readonly oursAtStart: string | null;

  private constructor(
    private readonly run: RunContext,
    private branch: Branch | undefined,
    /** The tip of the branch that the run was started from; null before its first commit. */
    readonly theirs: string | null,
    /** Whether the checkout is still on that branch. */
    readonly onStartBranch: boolean,
  ) {
    this.oursAtStart = this.ours;
  }

  static async read(run: RunContext): Promise<BranchTips> {
    const { git, spec } = run;
    const branches = await readBranches(git, [spec.branch, spec.startBranch ?? spec.branch]);
    const start = spec.startBranch === null ? undefined : branches.get(spec.startBranch);
    const onStartBranch = start ? start.current : (await currentBranch(git)) === spec.startBranch;
    const theirs = start?.commit ?? (onStartBranch ? await resolveCommit(git, 'HEAD') : null);
    return new BranchTips(run, branches.get(spec.branch), theirs, onStartBranch);
  }

  /** The tip of the run's branch; null if it does not exist yet. */
  get ours(): string | null {
    return this.branch?.commit ?? null;
  }

  /** Whether the user has the run's own branch checked out. */
  get oursCheckedOut(): boolean {
    return !!this.branch?.checkedOutIn;
  }

  async moveOurs(commit: string): Promise<void> {
    const { run } = this;
    const { spec, remote } = run;
    if (commit === this.ours) return;
    const checkedOutIn = this.branch?.checkedOutIn ?? null;
    if (remote) await remote.move(this.ours, commit);
    else if (checkedOutIn === null)
      await moveBranch(await withConfinedHooks(run), spec.branch, this.ours, commit);
    else if ((await fastForward(await withConfinedHooks(run, checkedOutIn), commit)) !== null) {
      throw new UserError(
        `The branch ${spec.branch} is checked out in ${checkedOutIn}, where ralph cannot move it.`,
        'Switch to another branch there, then run `ralph resume`.',
      );
    }
    this.branch = { commit, checkedOutIn, current: false };
  }
}
