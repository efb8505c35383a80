import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '@temporalio/client';
import * as z from 'zod';
import { PROVIDERS } from '../../activities/agents/providers/index.ts';
import { stopReadOnlyAgents } from '../../activities/agents/read-only.ts';
import { NO_SINK, TRANSCRIPT, usageIn } from '../../activities/agents/transcripts/files.ts';
import { TranscriptFollower } from '../../activities/agents/transcripts/follower.ts';
import { locationOf } from '../../activities/checks/project-command.ts';
import { RunContext } from '../../activities/context.ts';
import { callFolder } from '../../activities/pipeline/ask.ts';
import { updateBuildNotes } from '../../activities/worktrees/build-notes.ts';
import { saveUnlandedWork } from '../../activities/worktrees/capture/index.ts';
import type { Recheck } from '../../domain/attempt/attempt.ts';
import { readReport } from '../../domain/attempt/builder-report.ts';
import { runStateSchema } from '../../domain/run/schema.ts';
import { isSignedObject } from '../../domain/run/signed-payload.ts';
import type { Snapshot } from '../../domain/run/snapshot.ts';
import { addUsage, NO_USAGE, type Usage } from '../../domain/run/spending/usage.ts';
import type { ActiveAgent, RunState } from '../../domain/run/state.ts';
import { withUsage } from '../../domain/run/transitions.ts';
import { type InterruptedAgent, stateForRestart } from '../../domain/run/upgrade/restart.ts';
import { JsonFile } from '../../workspace/files.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { endSteps } from '../engine/stop.ts';
import { withLock } from '../supervisor/lock.ts';
import { lastHeartbeat } from '../supervisor/records.ts';
import { canRestartFrom, OldWorkflow } from './old-workflow.ts';

const migrationSchema = z.object({ version: z.literal(1), executionId: z.string(), state: runStateSchema });

/**
 * Restarts the scope's run or session, if an earlier version of ralph left it open. This is safe to repeat
 * after a kill. A caller that has not replaced that version's worker already must pass `endOldWorker`.
 */
export async function migrateOpenWorkflow(
  client: Client,
  checkout: Checkout,
  endOldWorker?: () => Promise<void>,
): Promise<void> {
  const { isSession } = checkout;
  const find = async (): Promise<OldWorkflow | undefined> =>
    isSession || checkout.snapshot.read()?.migratedFrom
      ? OldWorkflow.find(client, checkout.workflowId)
      : undefined;
  if (!(await find())) return;
  await withLock(checkout.privatePath('migration'), async () => {
    if (!(await find())) return;
    const lastAliveAt = lastHeartbeat(checkout);
    await endOldWorker?.();
    // The old worker may have advanced the workflow, or closed it, until this moment.
    const old = await find();
    if (old) await (isSession ? restartSession(old) : restartRun(old, checkout, lastAliveAt));
  });
}

/** A session's state is in its transcript, so the new workflow needs only the same input. */
async function restartSession(old: OldWorkflow): Promise<void> {
  const input = await old.input();
  await (isSignedObject(input) ? old.restart(input) : old.terminate());
}

async function restartRun(old: OldWorkflow, checkout: Checkout, lastAliveAt: number): Promise<void> {
  const [spec, snapshot] = [checkout.spec.read(), checkout.snapshot.read()];
  if (!canRestartFrom(snapshot) || spec?.runId !== snapshot.state.runId) return old.terminate();
  const run = new RunContext(checkout, spec);
  await endSteps(checkout);

  // Saving the agents' work erases the signs of how far they got, so the new state is stored first.
  const file = new JsonFile(checkout.privatePath('migration.json'), migrationSchema);
  const { executionId } = old;
  const stored = file.read();
  const state =
    stored?.executionId === executionId ? stored.state : await readState(old, run, snapshot, lastAliveAt);
  file.write({ version: 1, executionId, state });

  for (const slot of run.workSlots()) await saveUnlandedWork({ run, slot });
  await stopReadOnlyAgents(run);
  const message = 'ralph has been upgraded, and the run continues with the new version.';
  run.journal.append(`migrated/${executionId}`, { event: 'notice', message });
  await old.restartRun(state, snapshot);
  rmSync(file.path, { force: true });
}

async function readState(
  old: OldWorkflow,
  run: RunContext,
  { state, updatedAt }: Snapshot,
  lastAliveAt: number,
): Promise<RunState> {
  const rechecks = await old.rechecks();
  const interrupted = state.active.map((agent): InterruptedAgent => {
    const { role, key } = agent;
    if (role === 'diagnose') return { agent, usage: usageIn(run.layout.diagnosis(key)), recheck: null };
    if (role === 'review') return { agent, usage: usageIn(run.layout.regressionReview(key)), recheck: null };
    const recheck = recheckFor(run, agent, rechecks.get(key.sequence) ?? null);
    return { agent, usage: usageIn(run.layout.attempt(key)), recheck };
  });
  const withCalls = state.active.length === 0 ? withUsage(state, usageOfOpenCalls(run)) : state;
  return stateForRestart(withCalls, interrupted, Math.max(updatedAt, lastAliveAt));
}

/** Finds out how far an attempt got. If its builder had finished, this keeps the builder's report for the commit. */
function recheckFor(run: RunContext, agent: ActiveAgent, atStart: Recheck | null): Recheck | null {
  const { key, provider } = agent;
  const slot = run.workSlot(agent.slot);
  const { owner, folder } = locationOf(run, key);
  const { claim } = slot.state;
  const builderStarted = claim?.owner === owner && (claim.agentStarted || claim.captured !== null);
  if (!builderStarted) return atStart;

  const transcript = new TranscriptFollower(join(folder, TRANSCRIPT), PROVIDERS[provider].reader(), NO_SINK);
  transcript.close(slot.step('agent').exitCode);
  const { outcome, answer = '' } = transcript.result ?? {};
  const { requestedStatus, question, commitSubject, progressNote } = readReport(answer);
  // A claim loses its ref when the work of a stopped or refused attempt is saved.
  const finished = outcome ? outcome.kind === 'finished' : claim.captured !== null && claim.ref !== null;
  if (!finished || requestedStatus === 'blocked' || (question && requestedStatus !== 'done')) return null;
  const claims = { commitSubject, progressNote, requestedStatus };
  updateBuildNotes(run, key, { claims, fromCheckout: provider === 'ide' });
  return { why: 'finished' };
}

/** A pipeline counts the usage of parallel calls only when all of them have ended. */
function usageOfOpenCalls(run: RunContext): Usage {
  const calls = run.readOnlySlots().flatMap(({ name: slotName, state, worktree }) => {
    const [, runId, sequence, name] = /^(.+)\/(\d+)-(.+)$/.exec(state.claim?.owner ?? '') ?? [];
    if (runId !== run.spec.runId || !name) return [];
    // Calls that start together have consecutive sequence numbers, and consecutive slots.
    const group = Number(sequence) - Number(slotName.split('-').at(-1));
    return { group, open: worktree.exists, folder: callFolder(run, name, Number(sequence)) };
  });
  const openGroup = calls.find(({ open }) => open)?.group;
  return calls
    .filter(({ group }) => group === openGroup)
    .map(({ folder }) => usageIn(folder))
    .reduce(addUsage, NO_USAGE);
}
