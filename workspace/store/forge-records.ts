import { statSync } from 'node:fs';
import { backlogInputSchema } from '../../domain/backlog/schema.ts';
import type { BacklogInput } from '../../domain/backlog/state.ts';
import { isOpen, type PollingInput, type Subject } from '../../domain/follow/polling.ts';
import { followInputSchema } from '../../domain/follow/schema.ts';
import { type FollowSpec, followSpecSchema } from '../../domain/follow/spec.ts';
import type { FollowInput } from '../../domain/follow/state.ts';
import { JsonFile } from '../files.ts';
import { namesIn } from '../paths.ts';
import type { Checkout } from './checkout.ts';

/**
 * The last state of a checkout's backlog and of each pull request that it has followed. Views read these files
 * without the engine, and a workflow that has been lost is started again from them.
 */
export class ForgeRecords {
  readonly checkout: Checkout;
  readonly backlog: JsonFile<BacklogInput>;

  constructor(checkout: Checkout) {
    this.checkout = checkout.forge;
    this.backlog = new JsonFile(this.checkout.privatePath('records', 'backlog.json'), backlogInputSchema);
  }

  pull(number: number): JsonFile<FollowInput> {
    return new JsonFile(this.checkout.privatePath('records', `${number}.json`), followInputSchema);
  }

  spec(digest: string): JsonFile<FollowSpec> {
    return new JsonFile(this.checkout.privatePath('specs', `${digest}.json`), followSpecSchema);
  }

  read(subject: Subject): PollingInput | null {
    return (subject === 'backlog' ? this.backlog : this.pull(subject)).read();
  }

  write(input: PollingInput): void {
    if ('number' in input.state) this.pull(input.state.number).write(input as FollowInput);
    else this.backlog.write(input as BacklogInput);
  }

  /** In the order of their numbers. */
  pulls(): FollowInput[] {
    const numbers = namesIn(this.checkout.privatePath('records')).flatMap(
      (name) => /^\d+(?=\.json$)/.exec(name) ?? [],
    );
    return numbers
      .map(Number)
      .sort((a, b) => a - b)
      .flatMap((number) => this.pull(number).read() ?? []);
  }

  open(): PollingInput[] {
    return [this.backlog.read() ?? [], this.pulls()].flat().filter(isOpen);
  }

  /** When any record was last written. */
  get changedAt(): number {
    return statSync(this.checkout.privatePath('records'), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  }
}
