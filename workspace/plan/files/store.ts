import { join } from 'node:path';
import * as z from 'zod';
import { isWithinAny } from '../../../domain/paths.ts';
import type { PlanFile, PlanFiles, RunSpec } from '../../../domain/run/spec.ts';
import { decodeText, JsonFile } from '../../files.ts';
import type { Git } from '../../git/git.ts';
import type { Checkout } from '../../store/checkout.ts';
import type { Documents } from '../format.ts';
import { type Plan, readPlan } from '../read.ts';
import { digestOf, pathsOf, readDocuments, writeFiles } from './documents.ts';
import { changedFiles, type FileChanges, readFolderAt } from './folder.ts';

type DocumentName = keyof Documents;
const DOCUMENT_NAMES: DocumentName[] = ['plan', 'progress', 'objective'];
const VERSIONS_CACHED = 6;

const texts = z.record(z.string(), z.string());
/**
 * Git has no versions of an ignored file, so the two versions that a merge needs are stored here, keyed by
 * path.
 */
const untrackedSchema = z.object({ version: z.literal(1), ours: texts, base: texts });
/** Records the user's commit on which the most recently merged plan edit was made. */
const editedSchema = z.object({
  version: z.literal(1),
  on: z.string().nullable(),
  digest: z.string().optional(),
});
type MergeSide = 'ours' | 'base';

function addToCache<Value>(cache: Map<string, Value>, key: string, value: Value): Value {
  cache.set(key, value);
  if (cache.size > VERSIONS_CACHED) cache.delete(cache.keys().next().value ?? '');
  return value;
}

export function sameDocuments(a: Documents | null, b: Documents | null): boolean {
  return DOCUMENT_NAMES.every((name) => a?.[name] === b?.[name]);
}

/**
 * Reads and writes the versions of one plan: in commits, in the user's checkout, and in ralph's copies of
 * untracked files.
 */
export class PlanStore {
  private readonly untracked: JsonFile<z.infer<typeof untrackedSchema>>;
  private readonly edited: JsonFile<z.infer<typeof editedSchema>>;
  private readonly branch: string;
  readonly files: PlanFiles;
  private readonly committed = new Map<string, ReadonlyMap<string, string>>();
  private readonly parsed: Plan[] = [];
  private readonly members: (PlanFile & { name: DocumentName })[];

  constructor(
    protected readonly checkout: Checkout,
    protected readonly git: Git,
    { files, branch }: Pick<RunSpec, 'files' | 'branch'>,
  ) {
    this.files = files;
    this.branch = branch;
    this.edited = new JsonFile(checkout.privatePath('edited-plan.json'), editedSchema);
    this.untracked = new JsonFile(checkout.privatePath('untracked-plan.json'), untrackedSchema);
    this.members = DOCUMENT_NAMES.flatMap((name) => (files[name] ? { ...files[name], name } : []));
  }

  /**
   * The files and folders in git that belong to the plan, and so are never a task's work. These include the
   * folder to which Backlog.md moves finished tasks.
   */
  get trackedPaths(): string[] {
    return this.members
      .filter((file) => file.tracked)
      .flatMap(({ path, folder }) =>
        folder && this.files.tool?.backlog ? [path, join(path, '../completed')] : path,
      );
  }

  /** Whether a path in git belongs to the plan. */
  owns(path: string): boolean {
    return isWithinAny(this.trackedPaths, path);
  }

  inCheckout(): Documents | null {
    return readDocuments(pathsOf(this.checkout.root, this.files));
  }

  /** Reads the plan at a commit. Untracked documents come from the stored copy for the given merge side. */
  async at(commit: string | null, side: MergeSide = 'ours'): Promise<Documents | null> {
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
    const entries = this.members
      .filter((file) => file.tracked)
      .map(async ({ path, folder }): Promise<[string, string][]> => {
        if (folder) {
          const document = await readFolderAt(this.git, commit, path);
          return document === null ? [] : [[path, document]];
        }
        // With --filters, the blob is converted as it would be in a working tree, including line endings.
        const { ok, stdout } = await this.git.attempt(['cat-file', '--filters', `${commit}:${path}`]);
        return ok ? [[path, decodeText(stdout, path)]] : [];
      });
    return addToCache(this.committed, commit, new Map((await Promise.all(entries)).flat()));
  }

  /** Caches documents that ralph has just committed, to avoid reading them back from git. */
  cacheCommit(commit: string, documents: Documents): void {
    addToCache(this.committed, commit, this.documentsByPath(documents, true));
  }

  async parse(documents: Documents): Promise<Plan> {
    const known = this.parsed.find((plan) => sameDocuments(plan.documents, documents));
    if (known) return known;
    const { ownLog, tool } = this.files;
    const plan = await readPlan(documents, { name: this.files.plan.path, ownLog, tool });
    this.parsed.splice(0, this.parsed.push(plan) - VERSIONS_CACHED);
    return plan;
  }

  /**
   * Returns the files of the tracked (or the untracked) documents, keyed by path. Omits any that are the same
   * in `unless`. A file of a plan's folder that only `unless` has is null.
   */
  texts(documents: Documents, tracked: boolean, unless?: Documents | null): FileChanges {
    return new Map(
      this.members.flatMap((file) => {
        const text = file.tracked === tracked ? documents[file.name] : null;
        return text === null ? [] : [...changedFiles(file.path, text, unless?.[file.name])];
      }),
    );
  }

  private documentsByPath(documents: Documents, tracked: boolean): Map<string, string> {
    const wanted = this.members.filter((file) => file.tracked === tracked);
    return new Map(
      wanted.flatMap(({ name, path }) => (documents[name] === null ? [] : [[path, documents[name]]])),
    );
  }

  private editKey(commit: string | null): string {
    return `${this.branch} ${commit} ${this.files.plan.path}`;
  }

  /**
   * Whether the run has merged an uncommitted edit made on this commit. The user may have undone the edit
   * since.
   */
  wasEditedOn(commit: string | null): boolean {
    return this.edited.read()?.on === this.editKey(commit);
  }

  recordEditOn(commit: string | null): void {
    this.edited.write({ version: 1, on: this.editKey(commit) });
  }

  /**
   * Whether the run has already merged exactly this edit. The run may have changed the plan further since.
   */
  hasMergedEdit(commit: string | null, theirs: Documents): boolean {
    return this.wasEditedOn(commit) && this.edited.read()?.digest === digestOf(theirs);
  }

  recordMergedEdit(commit: string | null, theirs: Documents): void {
    this.edited.write({ version: 1, on: this.editKey(commit), digest: digestOf(theirs) });
  }

  saveUntracked(documents: Documents, sides: readonly MergeSide[]): void {
    const copies = Object.fromEntries(this.documentsByPath(documents, false));
    if (Object.keys(copies).length === 0) return;
    const stored = this.untracked.read() ?? { version: 1, ours: {}, base: {} };
    for (const side of sides) stored[side] = { ...stored[side], ...copies };
    this.untracked.write(stored);
  }

  writeToCheckout(texts: FileChanges): void {
    writeFiles(this.checkout.root, texts);
  }
}
