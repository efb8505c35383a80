import { join } from 'node:path';
import { kindOf } from '../../../activities/reporting/ledger-entries.ts';
import { type CallRecord, ledgerRecordSchema } from '../../../activities/reporting/ledger-records.ts';
import { attemptName } from '../../../domain/attempt/attempt.ts';
import type { RunningCall, Status } from '../../../domain/reporting/status.ts';
import type { RunState } from '../../../domain/run/state.ts';
import { JsonFile } from '../../../workspace/files.ts';
import { namesIn } from '../../../workspace/paths.ts';
import type { RunFiles } from '../../../workspace/store/run-files/layout.ts';

/**
 * Adds to each agent its attempt's name and the call that is running, and to a pipeline its own calls. The workflow
 * does not know a call's model, because an activity chooses it from the tiers and crews, so it is read from the
 * ledger.
 */
export function withRunningCalls(status: Status, { active }: RunState, { ledger }: RunFiles): Status {
  const files = namesIn(ledger).filter((name) => name.endsWith('.call.json'));
  /** The newest is first. */
  const runningAmong = (names: string[]): RunningCall[] =>
    names
      .map((name) => new JsonFile(join(ledger, name), ledgerRecordSchema).read())
      .filter((record): record is CallRecord => record?.type === 'call' && !record.ended)
      .sort((a, b) => b.startedAt - a.startedAt)
      .map(({ call: { role, provider, model } }) => ({ role, provider, model }));
  const agents = status.agents.map((agent, index) => {
    const key = active[index]?.key;
    const [call] = runningAmong(files.filter((name) => Number.parseInt(name, 10) === key?.sequence));
    return {
      ...agent,
      ...(key && agent.role === 'build' && { attempt: `${key.runId}/${attemptName(key)}` }),
      ...(call && { call }),
    };
  });
  const calls = runningAmong(files.filter((name) => kindOf({ folder: name.split('.')[0] ?? '' }) === 'call'));
  const pipeline = status.pipeline && calls.length > 0 ? { ...status.pipeline, calls } : status.pipeline;
  return { ...status, agents, pipeline };
}
