import { setTimeout as sleep } from 'node:timers/promises';
import type { Slot } from '../worktrees/slot.ts';

const POLL_MS = 25;

/** Limits how many checks run at once. Waiting checks start in the order in which they arrived. */
export class CheckLimit {
  private readonly waiting: Slot[] = [];
  private readonly admitted = new Set<Slot>();

  constructor(
    private readonly limit: () => number,
    private readonly slots: () => Slot[],
  ) {}

  /**
   * Waits until a check may start. Checks that a previous worker started count too. The caller must `release`
   * the slot.
   */
  async admit(slot: Slot, signal: AbortSignal): Promise<void> {
    const running = (): number =>
      this.slots().filter((other) => this.admitted.has(other) || other.isChecking()).length;
    this.waiting.push(slot);
    try {
      while (this.waiting[0] !== slot || running() >= this.limit())
        await sleep(POLL_MS, undefined, { signal });
      this.admitted.add(slot);
    } finally {
      this.waiting.splice(this.waiting.indexOf(slot), 1);
    }
  }

  release(slot: Slot): void {
    this.admitted.delete(slot);
  }
}
