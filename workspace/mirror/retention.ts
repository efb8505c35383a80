import { existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { TaskRecord } from '../../domain/record.ts';
import type { MirrorLayout } from './layout.ts';

const RUN_FOLDER = /^\d{8}-\d{6}-\d{3}$/;
const OWN_FOLDER = /^(?:\d{3,}-.+-(?:attempt-\d+|diagnosis)|check-[\da-f]{10})$/;
const OWN_FILE =
  /^(?:events\.jsonl|prompt\.md|answer\.txt|diff\.patch|(?:result|diagnosis)\.json|failure-.+\.txt|(?:transcript|stderr|hooks|commit|setup|(?:project|task)-check)(?:-\d+)?\.log|trial-\d+-.+\.log)(?:\.\d+\.tmp)?$/;

/** The folders of all runs but the latest few, and those that an unfinished task's next prompt will draw on. */
export function oldRuns({ history }: MirrorLayout, keep: number, records: readonly TaskRecord[]): string[] {
  const needed = new Set(records.flatMap((record) => record.history.map(({ key }) => key.runId)));
  const runs = (existsSync(history) ? readdirSync(history) : [])
    .filter((name) => RUN_FOLDER.test(name) && existsSync(join(history, name, 'events.jsonl')))
    .sort();
  return runs
    .slice(0, Math.max(runs.length - keep, 0))
    .filter((name) => !needed.has(name))
    .map((name) => join(history, name));
}

/** Goes by name, so that a file which someone has saved among ralph's stays, and its folder with it. */
export function removeRun(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory() && OWN_FOLDER.test(entry.name)) removeRun(join(folder, entry.name));
    else if (entry.isFile() && OWN_FILE.test(entry.name)) rmSync(join(folder, entry.name));
  }
  if (readdirSync(folder).length === 0) rmdirSync(folder);
}
