import { existsSync, readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { JsonFile } from '../../workspace/files.ts';
import type { Git } from '../../workspace/git/git.ts';
import { Worktree } from '../../workspace/git/worktree/worktree.ts';
import { namesIn, realPath } from '../../workspace/paths.ts';
import { choosePort } from '../../workspace/process/ports.ts';
import { DetachedStep, discardSteps, liveSteps } from '../../workspace/process/step.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import type { Home } from '../../workspace/store/home.ts';
import { firstFolderName } from '../../workspace/store/location.ts';

const text = z.string();
const claimSchema = z.object({
  /** Names the attempt or check that is using the slot. */
  owner: text,
  base: text,

  /** The files in which the earlier work conflicts with the base. */
  conflicts: z.array(text),
  /** Where to save the owner's work if it does not land. Null when there is nothing to save. */
  ref: text.nullable(),
  /** The tree that the owner started from. Null until the worktree is ready. */
  start: text.nullable(),
  agentStarted: z.boolean(),
  /** The tree that the agent left, once it is captured. */
  captured: text.nullable(),
  /** How often the agent has been restarted after a provider outage. */
  outages: z.number(),
  /** The commit that is about to land, or has landed. */
  commit: text.nullable(),
});
/** Release 0.1.0 recorded that the agent had started by storing a list. */
const releasedClaim = z
  .looseObject({ ignoredBefore: z.array(text).nullable() })
  .transform((claim) => claimSchema.parse({ ...claim, agentStarted: claim.ignoredBefore !== null }));
const stateSchema = z.object({
  version: z.literal(1),
  claim: z.union([claimSchema, releasedClaim]).nullable(),
  /** Where the worktree is. A relative path starts at the slot's folder. Release 0.1.0 did not store this. */
  dir: text.optional(),
  /** The value of `RALPH_PORT`. It was free when the slot was last taken. */
  port: z.number().optional(),
  /** The digest of each set-up command's inputs when it last succeeded. */
  setups: z.record(text, text),
  /** Files that were copied in or that set-up made, which must never land. */
  keptOut: z.array(text),
  /** The ignored paths that were copied in, and the outermost ones that set-up made. */
  copied: z.array(text),
  installed: z.array(text),
  /** What set-up made from the source. It is not in `installed`. */
  built: z.array(text).default([]),
  /** In a check slot: the ignored paths that each shareable set-up command made when it last ran. */
  madeBy: z.record(text, z.array(text)).optional(),
  /** The `.worktreeinclude` files have been copied since the worktree was created. */
  hasCopies: z.boolean().optional(),
  /** In a check slot: the id of the code that was last checked out. */
  codeId: text.optional(),
  /** In a read-only slot whose worktree is kept for the next agent: the tree that was last checked out. */
  keptTree: text.optional(),
});

export type Claim = z.infer<typeof claimSchema>;
type State = z.infer<typeof stateSchema>;
const EMPTY: State = {
  version: 1,
  claim: null,
  setups: {},
  keptOut: [],
  copied: [],
  installed: [],
  built: [],
};

export const STEPS = '.steps';

/** The folders in which the checkout's slots record their detached processes. */
export function stepsFolders(checkout: Checkout): string[] {
  const slots = checkout.privatePath('slots');
  return (existsSync(slots) ? readdirSync(slots) : []).map((name) => join(slots, name, STEPS));
}

/** The folders of the slots of every checkout. */
export function allSlotFolders(home: Home): string[] {
  return namesIn(home.path('checkouts')).flatMap((id) => {
    const slots = home.path('checkouts', id, 'slots');
    return namesIn(slots).map((name) => join(slots, name));
  });
}

const stateFile = (folder: string): JsonFile<State> => new JsonFile(join(folder, '.slot.json'), stateSchema);

/** Makes set-up run again in the slot that has this folder. */
export function forgetSetups(folder: string): void {
  const file = stateFile(folder);
  const state = file.read();
  if (state) file.write({ ...state, setups: {} });
}

/** A reused worktree and the processes in it. It has one owner at a time. */
export class Slot {
  /** `take` replaces a worktree that is not at `wantedDir`, such as one that an earlier version of ralph made. */
  worktree: Worktree;
  /** Holds ralph's records about the slot. */
  readonly folder: string;
  private readonly wantedDir: string;
  private readonly file: JsonFile<State>;
  private current: State;
  /** The tree that the files are known to match exactly. Null once any process may have changed them. */
  pristine: string | null = null;

  constructor(
    private readonly checkout: Checkout,
    private readonly repository: Git,
    readonly name: string,
    private readonly project: string,
    /** Called for each new owner, when the worktree exists and before git writes any file to it. */
    private readonly configure: (slot: Slot) => Promise<void>,
  ) {
    const folder = checkout.privatePath('slots', name);
    this.folder = folder;
    this.file = stateFile(folder);
    this.current = this.file.read() ?? EMPTY;
    this.wantedDir = checkout.worktreesPath('slots', name, checkout.worktreeName);
    const { claim, dir = claim ? firstFolderName(checkout) || 'root' : this.wantedDir } = this.current;
    this.worktree = new Worktree(repository, folder, resolve(folder, dir));
  }

  /** Where agents and checks run. */
  get workDir(): string {
    return join(this.worktree.dir, this.project);
  }

  /** The slots of a builder, of its checks and of its reviewer have the same number. */
  get number(): number {
    return Number(/\d+$/.exec(this.name));
  }

  get state(): State {
    return this.current;
  }

  save(change: Partial<State>): void {
    const state = { ...this.current, ...change };
    if (JSON.stringify(state) === JSON.stringify(this.current)) return;
    this.file.write(state);
    this.current = state;
  }

  get claim(): Claim {
    if (!this.current.claim) throw new Error('The worktree has no owner.');
    return this.current.claim;
  }

  update(change: Partial<Claim>): void {
    this.save({ claim: { ...this.claim, ...change } });
  }

  /** A temporary folder for an agent or a check, emptied before each one starts. */
  get scratch(): string {
    return join(this.folder, '.scratch');
  }

  get stepsFolder(): string {
    return join(this.folder, STEPS);
  }

  step(name: string): DetachedStep {
    return new DetachedStep(this.stepsFolder, name);
  }

  /** Detects a deleted worktree. A check or commit that ran in it is run again on restored files. */
  readonly environmentError = (): Error | undefined =>
    this.worktree.linked ? undefined : new Error('The worktree was deleted.');

  async stopProcesses(): Promise<void> {
    await discardSteps(this.stepsFolder);
  }

  isChecking(): boolean {
    return liveSteps(this.stepsFolder).some(({ name }) => /^\w+-check/.test(name));
  }

  /** The variables with which processes in different slots can avoid each other's ports and files. */
  get env(): Record<string, string> {
    const { port } = this.current;
    return port === undefined ? {} : { RALPH_SLOT: this.name, RALPH_PORT: String(port) };
  }

  async reservePort(others: readonly Slot[]): Promise<void> {
    const taken = (): number[] => others.flatMap((other) => (other === this ? [] : (other.state.port ?? [])));
    let port = await choosePort(this.current.port, taken());
    // Another slot may have chosen the same port meanwhile.
    while (taken().includes(port)) port = await choosePort(undefined, taken());
    this.save({ port });
  }

  /** Hands the slot to a new owner, at `base`. The last owner's work must have been saved. */
  async take(claim: Pick<Claim, 'owner' | 'base' | 'ref'>, tree = claim.base): Promise<void> {
    await this.stopProcesses();
    if (this.worktree.dir !== this.wantedDir) {
      await this.removeWorktree();
      this.worktree = new Worktree(this.repository, this.folder, this.wantedDir);
    }
    this.worktree.privateRepository.discard();
    this.save({
      dir: dirname(this.wantedDir) === this.folder ? relative(this.folder, this.wantedDir) : this.wantedDir,
      claim: {
        ...claim,

        conflicts: [],
        start: null,
        agentStarted: false,
        captured: null,
        outages: 0,
        commit: null,
      },
    });
    this.pristine = null;
    if (!this.worktree.exists) await this.createWorktree(claim.base);
    await this.configure(this);
    await this.restore(tree);
  }

  private async createWorktree(head: string): Promise<void> {
    this.save({
      setups: {},
      keptOut: [],
      copied: [],
      installed: [],
      built: [],
      madeBy: undefined,
      hasCopies: false,
      codeId: undefined,
    });
    if (this.worktree.dir === this.wantedDir) this.checkout.home.worktrees.create(dirname(this.wantedDir));
    await this.worktree.create(head);
  }

  /** Deletes the worktree. Outside RALPH_HOME, also deletes what lies beside it, and the empty folders above it. */
  async removeWorktree(): Promise<void> {
    await this.worktree.remove();
    const parent = dirname(this.worktree.dir);
    if (realPath(parent) === realPath(this.folder)) return;
    await rm(parent, { recursive: true, force: true });
    this.checkout.home.worktrees.removeEmpty(dirname(parent));
  }

  /** Makes the files exactly `tree`, with HEAD at `head`, creating the worktree if it is not there. */
  async restore(tree: string, head = this.claim.base): Promise<void> {
    if (!this.worktree.exists) await this.createWorktree(head);
    else if (this.pristine === tree) return this.worktree.detachAt(head);
    this.pristine = null;
    await this.worktree.keepOut(this.current.keptOut);
    await this.worktree.reset(head, tree);
    this.pristine = tree;
  }

  async keepOut(paths: readonly string[]): Promise<void> {
    if (paths.every((path) => this.current.keptOut.includes(path))) return;
    this.save({ keptOut: [...new Set([...this.current.keptOut, ...paths])] });
    await this.worktree.keepOut(this.current.keptOut);
  }
}
