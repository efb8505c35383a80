import * as z from 'zod';
import type { Task } from '../../../domain/plan/task.ts';
import { JsonFile } from '../../files.ts';
import { Git } from '../../git/git.ts';
import type { Checkout } from '../checkout.ts';

/** After so long with no prompt and no hand-in, the user has moved on to other things. */
const RECENT_MS = 12 * 3_600_000;

const text = z.string();
const markSchema = z.object({
  id: text,
  title: text,
  at: z.number(),
  /** The checkout's commit, and the tree of its files, when the work began. */
  origin: z.object({ head: text, files: text }),
  /** The tree of the checkout's files without the task's work. */
  before: text,
  /** Whether every change since then is the task's, or only those to `paths`. At most one mark is open. */
  open: z.boolean(),
  /** The paths that were last taken as its work, and the tree that they made. */
  paths: z.array(text),
  merged: text.nullable(),
});
/** Where a task's work in the checkout begins. */
export type WorkStart = z.infer<typeof markSchema>;
export type Named = Pick<Task, 'id' | 'title'>;

export const isRecent = (mark: WorkStart): boolean => Date.now() - mark.at < RECENT_MS;

export class WorkStarts {
  private readonly git: Git;
  private readonly file: JsonFile<{ version: 1; marks: WorkStart[] }>;

  constructor(checkout: Checkout) {
    this.git = new Git(checkout.root);
    this.file = new JsonFile(
      checkout.privatePath('handoff.json'),
      z.object({ version: z.literal(1), marks: z.array(markSchema) }),
    );
  }

  get all(): WorkStart[] {
    return this.file.read()?.marks ?? [];
  }

  /** In time, git deletes the trees of an old one. */
  async of({ id, title }: Named): Promise<WorkStart | undefined> {
    const mark = this.all.find((one) => one.id === id && one.title === title);
    if (!mark) return undefined;
    const objects = [mark.before, mark.origin.head, mark.origin.files];
    const found = await Promise.all(objects.map((object) => this.git.attempt(['cat-file', '-e', object])));
    return found.every(({ ok }) => ok) ? mark : undefined;
  }

  save(mark: WorkStart): void {
    this.file.write({ version: 1, marks: [...this.all.filter(({ id }) => id !== mark.id), mark] });
  }

  forget(isDone: (id: string) => boolean): void {
    this.file.write({ version: 1, marks: this.all.filter(({ id }) => !isDone(id)) });
  }
}
