import { existsSync, readdirSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { TaskRecord } from '../../../domain/attempt/task-record.ts';
import { MANIFEST, PRUNED } from './evidence-bundle.ts';
import type { RunFiles } from './layout.ts';

const RUN_FOLDER = /^\d{8}-\d{6}-\d{3}$/;
const OWN_FOLDER =
  /^(?:\d{3,}-.+-(?:attempt-\d+|diagnosis|regression|call)|approach|summary|pick|ledger|check-[\da-f]{10}|review-\d+)$/;
const OWN_FILE =
  /^(?:(?:events|verdicts)\.jsonl|prompt\.md|answer\.txt|(?:diff|candidate-\d+)\.patch|pruned|name|(?:approval|branch-fault|build|facts|result|diagnosis|evidence|invocation|status|session(?:-\d+)?)\.json|\d{3,}-.+\.(?:call|end)\.json|report\.(?:md|html)|failure-.+\.txt|(?:transcript|stderr|hooks|commit|setup|(?:project|task|format|lint|typecheck|build|build-before)-check)(?:-[a-z\d]+)*\.log|trial-\d+-.+\.log)(?:\.\d+\.tmp)?$/;

/** The ids of the runs that hold these tasks' failed attempts and broken checks, which their next prompts quote. */
export function runsNeededBy(records: readonly TaskRecord[]): string[] {
  return records.flatMap(({ history, regression }) => [
    ...history.map(({ key }) => key.runId),
    ...(regression ? [regression.runId] : []),
  ]);
}

/**
 * The run folders that may be deleted: all except the latest `keep` and those that `records` need.
 * With `keep` null, the list also has the folders that were pruned earlier and hold only manifests.
 * The main run and each named run count only their own folders. Those of removed named runs are counted together.
 */
export function oldRuns(layout: RunFiles, keep: number | null, records: readonly TaskRecord[]): string[] {
  const { history, checkout } = layout;
  const needed = new Set(runsNeededBy(records));
  const runs = (existsSync(history) ? readdirSync(history) : [])
    .filter(
      (name) => RUN_FOLDER.test(name) && (keep === null || existsSync(join(history, name, 'events.jsonl'))),
    )
    .sort();
  const existing = new Set([null, checkout.name, ...checkout.namedRuns.map(({ name }) => name)]);
  const own = runs.filter((id) => layout.nameOf(id) === checkout.name);
  // Cleaning one named run leaves every other run alone.
  const ofRemoved = checkout.name && !keep ? [] : runs.filter((id) => !existing.has(layout.nameOf(id)));
  return [own, ofRemoved]
    .flatMap((ids) => ids.slice(0, Math.max(ids.length - (keep ?? 0), 0)))
    .filter((name) => !needed.has(name))
    .map((name) => join(history, name));
}

/**
 * Deletes only files with names that ralph uses, so a file that the user saved in the folder stays. A
 * manifest that is kept gets a marker file, so that its evidence is reported as pruned rather than missing.
 */
export function removeRun(folder: string, { keepManifests = true } = {}): void {
  const kept = keepManifests && existsSync(join(folder, MANIFEST)) ? [MANIFEST, 'result.json', PRUNED] : [];
  if (kept.length > 0) writeFileSync(join(folder, PRUNED), '');
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory() && OWN_FOLDER.test(entry.name)) removeRun(path, { keepManifests });
    else if (entry.isFile() && OWN_FILE.test(entry.name) && !kept.includes(entry.name)) rmSync(path);
  }
  if (readdirSync(folder).length === 0) rmdirSync(folder);
}
