import * as z from 'zod';
import { JsonFile } from '../../../workspace/files.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';

const KEPT = 500;
const KEPT_MS = 30 * 24 * 3_600_000;

const schema = z.object({
  version: z.literal(1),
  /** The oldest comes first. */
  failures: z.array(z.object({ name: z.string(), seenAt: z.number() })),
});
type Stored = z.infer<typeof schema>;

/**
 * The failures that did not recur when their check was repeated on the same files, in any recent run in this
 * checkout.
 */
export class FlakyFailures {
  private readonly file: JsonFile<Stored>;

  constructor(checkout: Checkout) {
    this.file = new JsonFile(checkout.privatePath('flaky-failures.json'), schema);
  }

  private recent(): Stored['failures'] {
    return this.file.read()?.failures.filter(({ seenAt }) => Date.now() - seenAt < KEPT_MS) ?? [];
  }

  names(): Set<string> {
    return new Set(this.recent().map(({ name }) => name));
  }

  add(names: readonly string[]): void {
    if (names.length === 0) return;
    const others = this.recent().filter(({ name }) => !names.includes(name));
    const failures = [...others, ...names.map((name) => ({ name, seenAt: Date.now() }))];
    this.file.write({ version: 1, failures: failures.slice(-KEPT) });
  }
}
