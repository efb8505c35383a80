import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import * as z from 'zod';
import { UserError } from '../../../../domain/errors.ts';
import { entriesForTotal } from '../../../../domain/ledger/entries.ts';
import { ledgerEntrySchema } from '../../../../domain/ledger/schema.ts';
import { ledgerView, planTotals, type Status } from '../../../../domain/reporting/status.ts';
import { describeStop } from '../../../../domain/reporting/text/stop.ts';
import { usageSchema } from '../../../../domain/run/spending/usage-schema.ts';
import { oneLine } from '../../../../domain/text.ts';
import { taskProofSchema } from '../../../../domain/verification/evidence.ts';
import { JsonFile } from '../../../../workspace/files.ts';
import { namesIn } from '../../../../workspace/paths.ts';
import type { Checkout } from '../../../../workspace/store/checkout.ts';
import { RunFiles } from '../../../../workspace/store/run-files/layout.ts';
import { openSettings } from '../../plan/project.ts';
import { lastRun, readStatus, statusOfLastRun } from '../index.ts';

const text = z.string();
/** ralph wrote the file, so this schema only needs to reject files of another kind or version. */
const statusSchema = z
  .looseObject({
    version: z.literal(1),
    runId: text,
    usage: usageSchema,
    otherEntries: z.array(ledgerEntrySchema).optional(),
    tasks: z.array(
      z.looseObject({
        id: text,
        title: text,
        status: text,
        // Release 0.1.0 wrote none of these four.
        criteria: taskProofSchema.shape.criteria.default([]),
        unfinished: text.nullable().default(null),
        commit: text.nullable().default(null),
        ledger: z.array(ledgerEntrySchema).default([]),
      }),
    ),
    deadLetters: z.array(z.looseObject({ taskId: text })),
  })
  .transform(({ tasks, otherEntries, ...status }) => ({
    ...status,
    tasks: tasks.map((task) => ({ ...task, ...ledgerView(task.ledger) })),
    ...planTotals(tasks, otherEntries ?? entriesForTotal(status.usage)),
  }));

export function layoutOf(checkout: Checkout, cwd: string, runId = ''): RunFiles {
  const project = checkout.spec.read()?.project ?? relative(checkout.root, openSettings({ cwd }).dir);
  return new RunFiles(checkout, { project, runId });
}

/** The ids of the project's runs, newest first. A named run has a list of its own. */
export function listRuns(checkout: Checkout, cwd: string): string[] {
  const layout = layoutOf(checkout, cwd);
  return runsIn(layout).filter((id) => layout.nameOf(id) === checkout.name);
}

export function runsIn({ history }: RunFiles): string[] {
  return namesIn(history)
    .filter((id) => /^[\d-]+$/.test(id) && existsSync(`${history}/${id}/status.json`))
    .reverse();
}

export function storedStatus(checkout: Checkout, cwd: string, runId: string): Status | null {
  return new JsonFile(layoutOf(checkout, cwd, runId).lastStatus, statusSchema).read() as Status | null;
}

/** The latest status of each named run on each branch. That of a removed run comes from the history. */
export async function statusesOfNamedRuns(
  checkout: Checkout,
  cwd: string,
): Promise<{ name: string; status: Status }[]> {
  const layout = layoutOf(checkout, cwd);
  const latest = new Map<string, { name: string; status: Status }>();
  for (const runId of runsIn(layout).reverse()) {
    const name = layout.nameOf(runId);
    if (!name) continue;
    const named = checkout.named(name);
    const status =
      lastRun(named)?.spec.runId === runId
        ? await readStatus(named, cwd)
        : storedStatus(checkout, cwd, runId);
    if (status) latest.set(`${name} ${status.branch}`, { name, status });
  }
  return [...latest.values()];
}

/** The status of the last run, or the final status of an earlier run. Works without the engine. */
export async function statusOfRun(
  checkout: Checkout,
  cwd: string,
  runId: string | undefined,
): Promise<Status> {
  if (!runId || runId === checkout.spec.read()?.runId)
    return (await statusOfLastRun(checkout)) ?? readStatus(checkout, cwd);
  const runs = listRuns(checkout, cwd);
  const status = runs.includes(runId) && storedStatus(checkout, cwd, runId);
  if (!status)
    throw new UserError(
      `There is no run ${oneLine(runId, 40)} here.`,
      runs[0] ? `The latest is ${runs[0]}.` : 'Start one with `ralph run --all`.',
    );
  if (status.ending) return status;
  const context = { workflowId: status.workflowId, branch: status.branch ?? '', options: { cwd } };
  const ending = describeStop({ code: 'processes_gone', reason: 'interrupted', log: null }, context);
  return { ...status, state: 'interrupted', ending };
}
