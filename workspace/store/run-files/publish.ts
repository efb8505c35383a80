import { inheritedEntries, withOldEntriesSummed } from '../../../domain/ledger/entries.ts';
import { pipelineView } from '../../../domain/pipeline/view.ts';
import type { DeadLetter } from '../../../domain/reporting/dead-letter-view.ts';
import { summaryMarkdown } from '../../../domain/reporting/documents/summary.ts';
import { runStatus } from '../../../domain/reporting/status.ts';
import type { Snapshot } from '../../../domain/run/snapshot.ts';
import { SNAPSHOT_VERSION } from '../../../domain/run/snapshot.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { readIfPresent, replaceFile } from '../../files.ts';
import { maskStrings } from '../../secrets/mask.ts';
import type { Checkout } from '../checkout.ts';
import { previousRun } from '../earlier-runs.ts';
import { RunFiles } from './layout.ts';

type Published = Omit<Snapshot, 'version' | 'updatedAt'>;
/** A new run has only the ledger entries that its tasks have brought with them. */
type FirstSnapshot = Omit<Published, 'otherEntries'>;

/** Adds the rest of the ledger of the plan's last run. */
function withInheritedLedger(checkout: Checkout, spec: RunSpec, first: FirstSnapshot): Published {
  const { state, tasks } = first;
  const last = checkout.isSideJob ? undefined : previousRun(checkout, spec)?.snapshot;
  // A user starts a pipeline over by deleting its branch.
  const startsOver = state.pipeline?.id === state.runId && tasks.every(({ ledger }) => ledger.length === 0);
  return {
    ...first,
    tasks: tasks.map(withOldEntriesSummed),
    otherEntries: last && !startsOver ? inheritedEntries(tasks, last) : [],
  };
}

/**
 * Writes a run's state to `.ralph/`. The snapshot is written last, because viewers assume that the other
 * files are then up to date.
 */
export function publishSnapshot(
  checkout: Checkout,
  spec: RunSpec,
  published: Published | FirstSnapshot,
  now = Date.now(),
): void {
  const snapshot = 'otherEntries' in published ? published : withInheritedLedger(checkout, spec, published);
  const layout = new RunFiles(checkout, spec);
  const { state, tasks, otherEntries } = snapshot;
  if (!checkout.isSideJob) {
    const status = maskStrings(runStatus(spec, state, tasks, otherEntries));
    replaceFile(layout.status, `${JSON.stringify(status, null, 2)}\n`);
    if (snapshot.revision === 0 || state.stopReason)
      replaceFile(layout.lastStatus, `${JSON.stringify(status)}\n`);
    replaceFile(layout.summary, summaryMarkdown(status));
    publishDeadLetters(layout, status.deadLetters);
  }
  if (state.pipeline) {
    const view = maskStrings(pipelineView(state, state.pipeline, spec, now));
    replaceFile(layout.pipelineView(view.id), `${JSON.stringify(view, null, 2)}\n`);
  }
  checkout.snapshot.write({ ...snapshot, version: SNAPSHOT_VERSION, updatedAt: now });
}

const OURS = '{\n  "tool": "ralph",';

/** The dead-letter file. If another tool's file already has the usual name, ralph uses the second name. */
export function deadLetterFile({ deadLetters: [usual, other] }: RunFiles): string {
  return (readIfPresent(usual)?.toString().startsWith(OURS) ?? true) ? usual : other;
}

function publishDeadLetters(layout: RunFiles, entries: readonly DeadLetter[]): void {
  const file = deadLetterFile(layout);
  const text = `${JSON.stringify({ tool: 'ralph', version: 1, entries }, null, 2)}\n`;
  if (readIfPresent(file)?.toString() !== text) replaceFile(file, text);
}
