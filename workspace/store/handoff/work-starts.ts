import * as z from 'zod';
import type { Task } from '../../../domain/plan/task.ts';
import { JsonFile } from '../../files.ts';
import { Git } from '../../git/git.ts';
import type { Checkout } from '../checkout.ts';

/**
 * After this long with no prompt and no hand-in, new changes in the checkout are no longer assumed to belong
 * to the task.
 */
const RECENT_MS = 12 * 3_600_000;

const text = z.string();
const workStartSchema = z.object({
  id: text,
  title: text,
  at: z.number(),
  /** The checkout's commit, and the tree of its files, when the work began. */
  origin: z.object({ head: text, files: text }),
  /** The tree of the checkout's files without the task's work. */
  before: text,
  /**
   * If true, every change since `before` belongs to the task; if false, only changes to `paths` do. At most
   * one task is open.
   */
  open: z.boolean(),
  /**
   * The paths that were last attributed to the task. `merged` is the tree that resulted from applying them to
   * the base commit.
   */
  paths: z.array(text),
  merged: text.nullable(),
});
/**
 * The state of the checkout when work on a task began, which separates the task's changes from other changes.
 */
export type WorkStart = z.infer<typeof workStartSchema>;
export type TaskName = Pick<Task, 'id' | 'title'>;

export const isRecent = (start: WorkStart): boolean => Date.now() - start.at < RECENT_MS;

export class WorkStarts {
  private readonly git: Git;
  private readonly file: JsonFile<{ version: 1; marks: WorkStart[] }>;

  constructor(checkout: Checkout) {
    this.git = new Git(checkout.root);
    this.file = new JsonFile(
      checkout.privatePath('handoff.json'),
      z.object({ version: z.literal(1), marks: z.array(workStartSchema) }),
    );
  }

  get all(): WorkStart[] {
    return this.file.read()?.marks ?? [];
  }

  /** Returns the task's record, unless git's garbage collection has deleted the trees that it refers to. */
  async of({ id, title }: TaskName): Promise<WorkStart | undefined> {
    const start = this.all.find((one) => one.id === id && one.title === title);
    if (!start) return undefined;
    const objects = [start.before, start.origin.head, start.origin.files];
    const found = await Promise.all(objects.map((object) => this.git.attempt(['cat-file', '-e', object])));
    return found.every(({ ok }) => ok) ? start : undefined;
  }

  save(start: WorkStart): void {
    this.file.write({ version: 1, marks: [...this.all.filter(({ id }) => id !== start.id), start] });
  }

  forget(isDone: (id: string) => boolean): void {
    this.file.write({ version: 1, marks: this.all.filter(({ id }) => !isDone(id)) });
  }
}
