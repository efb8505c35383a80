import { join } from 'node:path';
import { type CallRecord, ledgerRecordSchema } from '../../../activities/reporting/ledger-records.ts';
import { attemptName } from '../../../domain/attempt/attempt.ts';
import type { Status } from '../../../domain/reporting/status.ts';
import type { RunState } from '../../../domain/run/state.ts';
import { JsonFile } from '../../../workspace/files.ts';
import { namesIn } from '../../../workspace/paths.ts';
import type { RunFiles } from '../../../workspace/store/run-files/layout.ts';

/**
 * Adds to each agent its attempt's name and the call that is running. The workflow does not know a call's model,
 * because an activity chooses it from the tiers and crews, so it is read from the ledger.
 */
export function withRunningCalls(status: Status, { active }: RunState, { ledger }: RunFiles): Status {
  const files = namesIn(ledger).filter((name) => name.endsWith('.call.json'));
  const runningCall = (sequence: number): CallRecord | undefined =>
    files
      .filter((name) => Number.parseInt(name, 10) === sequence)
      .map((name) => new JsonFile(join(ledger, name), ledgerRecordSchema).read())
      .filter((record): record is CallRecord => record?.type === 'call' && !record.ended)
      .sort((a, b) => b.startedAt - a.startedAt)[0];
  const agents = status.agents.map((agent, index) => {
    const key = active[index]?.key;
    const call = key && runningCall(key.sequence)?.call;
    return {
      ...agent,
      ...(key && agent.role === 'build' && { attempt: `${key.runId}/${attemptName(key)}` }),
      ...(call && { call: { role: call.role, provider: call.provider, model: call.model } }),
    };
  });
  return { ...status, agents };
}
