import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type CheckResult, checkResultSchema } from '../../../domain/verification/checks/check-result.ts';
import { JsonFile } from '../../../workspace/files.ts';
import { namesIn } from '../../../workspace/paths.ts';
import { createKeyedMutex } from '../../../workspace/process/mutex.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';

/** Enough for every check of the longest merge queue. */
const RESULTS_KEPT = 500;
const EARLIER_RUNS_KEPT = 2;

/**
 * The results of one run's checks, so that a landed candidate's results serve as the next base's. A new run
 * starts with none, because the user may have changed something outside the repository. Only work that was
 * interrupted keeps the passes that it had in the run before.
 */
export class CheckResults {
  private readonly allRuns: string;
  private readonly folder: string;
  private writes = 0;
  /** Held while a check runs, so that another slot that needs the same result waits for it. */
  readonly exclusively = createKeyedMutex<string>();

  constructor(checkout: Checkout, runId: string) {
    this.allRuns = checkout.privatePath('check-results');
    this.folder = join(this.allRuns, runId);
  }

  private file(id: string, folder = this.folder): JsonFile<CheckResult> {
    return new JsonFile(join(folder, `${id}.json`), checkResultSchema);
  }

  read(id: string): CheckResult | null {
    return this.file(id).read();
  }

  readInEarlierRun(id: string, runId: string): CheckResult | null {
    return this.file(id, join(this.allRuns, runId)).read();
  }

  write(id: string, result: CheckResult): void {
    if (this.writes++ % RESULTS_KEPT === 0) this.prune();
    this.file(id).write(result);
  }

  private prune(): void {
    const pathsIn = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name));
    const oldest = pathsIn(this.folder)
      .map((path) => ({ path, time: statSync(path).mtimeMs }))
      .sort((a, b) => b.time - a.time)
      .slice(RESULTS_KEPT)
      .map(({ path }) => path);
    // Run ids sort by time.
    const earlierRuns = pathsIn(this.allRuns)
      .filter((path) => path !== this.folder)
      .sort();
    for (const path of [...oldest, ...earlierRuns.slice(0, -EARLIER_RUNS_KEPT)])
      rmSync(path, { recursive: true, force: true });
  }
}
