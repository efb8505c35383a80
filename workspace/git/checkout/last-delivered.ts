import * as z from 'zod';
import { JsonFile } from '../../files.ts';
import type { Checkout } from '../../store/checkout.ts';

const schema = z.object({ version: z.literal(1), commits: z.record(z.string(), z.string()) });

/**
 * Stores the last commit that a branch of ralph's shared with the user's branch. Only later commits are still
 * to be delivered, so a commit that the user has dropped is never delivered again.
 */
export class LastDelivered {
  private readonly file: JsonFile<z.infer<typeof schema>>;

  constructor(
    checkout: Checkout,
    private readonly branch: string,
  ) {
    this.file = new JsonFile(checkout.privatePath('handed-over.json'), schema);
  }

  read(): string | undefined {
    return this.file.read()?.commits[this.branch];
  }

  write(commit: string): void {
    const { commits } = this.file.read() ?? {};
    if (commits?.[this.branch] !== commit)
      this.file.write({ version: 1, commits: { ...commits, [this.branch]: commit } });
  }
}
