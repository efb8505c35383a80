import { resolve } from 'node:path';
import { writeFileSync as writeAtomically } from 'atomically';
import * as z from 'zod';
import type { PlanFile, PlanFiles, RunSpec } from '../../domain/run/spec.ts';
import { decodeText, JsonFile } from '../files.ts';
import type { Git } from '../git/git.ts';
import type { Checkout } from '../store/checkout.ts';
import { digestOf, pathsOf, readDocuments } from './documents.ts';
import type { Documents } from './format.ts';
import { type Plan, readPlan } from './read.ts';

type Name = keyof Documents;
const NAMES: Name[] = ['plan', 'progress', 'objective'];
const VERSIONS_CACHED = 6;

const texts = z.record(z.string(), z.string());
/** Git keeps no versions of an ignored file, so the two that a merge needs are kept here, by path. */
const untrackedSchema = z.object({ version: z.literal(1), ours: texts, base: texts });
/** Which of the user's commits the last edit that was taken in had been made on. */
const editedSchema = z.object({
  version: z.literal(1),
  on: z.string().nullable(),
  digest: z.string().optional(),
});
type Side = 'ours' | 'base';

function remember<Value>(cache: Map<string, Value>, key: string, value: Value): Value {
  cache.set(key, value);
  if (cache.size > VERSIONS_CACHED) cache.delete(cache.keys().next().value ?? '');
  return value;
}

export function sameDocuments(a: Documents | null, b: Documents | null): boolean {
  return NAMES.every((name) => a?.[name] === b?.[name]);
}

/** The versions of one plan: in commits, in the user's checkout, and in ralph's copy of what git ignores. */
export class PlanStore {
  private readonly untracked: JsonFile<z.infer<typeof untrackedSchema>>;
  private readonly edited: JsonFile<z.infer<typeof editedSchema>>;
  private readonly branch: string;
  readonly files: PlanFiles;
  private readonly committed = new Map<string, ReadonlyMap<string, string>>();
  private readonly parsed: Plan[] = [];
  private readonly members: (PlanFile & { name: Name })[];

  constructor(
    private readonly checkout: Checkout,
    private readonly git: Git,
    { files, branch }: Pick<RunSpec, 'files' | 'branch'>,
  ) {
    this.files = files;
    this.branch = branch;
    this.edited = new JsonFile(checkout.privatePath('edited-plan.json'), editedSchema);
    this.untracked = new JsonFile(checkout.privatePath('untracked-plan.json'), untrackedSchema);
    this.members = NAMES.flatMap((name) => (files[name] ? { ...files[name], name } : []));
  }

  get trackedPaths(): string[] {
    return this.members.filter((file) => file.tracked).map((file) => file.path);
  }

  inCheckout(): Documents | null {
    return readDocuments(pathsOf(this.checkout.root, this.files));
  }

  /** The plan at a commit, completed by one side's copy of its untracked files. */
  async at(commit: string | null, side: Side = 'ours'): Promise<Documents | null> {
    const committed = commit ? await this.committedAt(commit) : new Map<string, string>();
    const copies = this.members.some((file) => !file.tracked) ? this.untracked.read()?.[side] : undefined;
    const text = (file: PlanFile | null): string | null =>
      file && ((file.tracked ? committed.get(file.path) : copies?.[file.path]) ?? null);
    const plan = text(this.files.plan);
    return plan === null
      ? null
      : { plan, progress: text(this.files.progress), objective: text(this.files.objective) };
  }

  private async committedAt(commit: string): Promise<ReadonlyMap<string, string>> {
    const cached = this.committed.get(commit);
    if (cached) return cached;
    const entries = this.trackedPaths.map(async (path): Promise<[string, string][]> => {
      // With its filters, a blob reads as it would in a working tree, line endings included.
      const { ok, stdout } = await this.git.attempt(['cat-file', '--filters', `${commit}:${path}`]);
      return ok ? [[path, decodeText(stdout, path)]] : [];
    });
    return remember(this.committed, commit, new Map((await Promise.all(entries)).flat()));
  }

  /** Saves reading back what ralph has just committed. */
  noteCommit(commit: string, documents: Documents): void {
    remember(this.committed, commit, this.texts(documents, true));
  }

  async parse(documents: Documents): Promise<Plan> {
    const known = this.parsed.find((plan) => sameDocuments(plan.documents, documents));
    if (known) return known;
    const plan = await readPlan(documents, { name: this.files.plan.path, ownLog: this.files.ownLog });
    this.parsed.splice(0, this.parsed.push(plan) - VERSIONS_CACHED);
    return plan;
  }

  /** By path, the documents that git tracks, or those that it does not; only those unlike `unless`, if given. */
  texts(documents: Documents, tracked: boolean, unless?: Documents | null): Map<string, string> {
    const wanted = this.members.filter(
      (file) => file.tracked === tracked && documents[file.name] !== unless?.[file.name],
    );
    return new Map(
      wanted.flatMap(({ name, path }) => (documents[name] === null ? [] : [[path, documents[name]]])),
    );
  }

  private editKey(commit: string | null): string {
    return `${this.branch} ${commit} ${this.files.plan.path}`;
  }

  /** Whether the run has taken in an uncommitted edit made on this commit, which the user may since have undone. */
  wasEditedOn(commit: string | null): boolean {
    return this.edited.read()?.on === this.editKey(commit);
  }

  noteEditOn(commit: string | null): void {
    this.edited.write({ version: 1, on: this.editKey(commit) });
  }

  /** Whether the run has all of this very edit already, and may since have added to it. */
  hasAbsorbed(commit: string | null, theirs: Documents): boolean {
    return this.wasEditedOn(commit) && this.edited.read()?.digest === digestOf(theirs);
  }

  noteAbsorbed(commit: string | null, theirs: Documents): void {
    this.edited.write({ version: 1, on: this.editKey(commit), digest: digestOf(theirs) });
  }

  saveUntracked(documents: Documents, sides: readonly Side[]): void {
    const copies = Object.fromEntries(this.texts(documents, false));
    if (Object.keys(copies).length === 0) return;
    const stored = this.untracked.read() ?? { version: 1, ours: {}, base: {} };
    for (const side of sides) stored[side] = { ...stored[side], ...copies };
    this.untracked.write(stored);
  }

  /** Keeps each file's mode and any link to it. */
  writeToCheckout(texts: ReadonlyMap<string, string>): void {
    for (const [path, text] of texts) writeAtomically(resolve(this.checkout.root, path), text);
  }
}
