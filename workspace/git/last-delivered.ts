import * as z from 'zod';
import { JsonFile } from '../files.ts';
import type { Checkout } from '../store/checkout.ts';

const schema = z.object({ version: z.literal(1), commits: z.record(z.string(), z.string()) });

/** For each of ralph's branches, the last commit that it shared with the user's. Only what follows is ralph's to hand over. */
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
