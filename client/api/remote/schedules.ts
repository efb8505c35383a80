import { type Client, ScheduleAlreadyRunning, ScheduleNotFoundError } from '@temporalio/client';
import * as z from 'zod';
import { UserError } from '../../../domain/errors.ts';
import type { SubmissionResult } from '../../../domain/remote/submission.ts';
import { isSignedObject } from '../../../domain/run/signed-payload.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { oneLine } from '../../../domain/text.ts';
import type { Repository } from '../../../workspace/remote/repository.ts';
import { noWorkersError, withCluster } from './cluster.ts';
import { SUBMISSION, submissionOf, submissionWorkflow } from './submit.ts';

const text = z.string();
const memoSchema = z.object({ cron: text, timezone: text, what: text, branch: text });

export interface ScheduleSummary extends z.infer<typeof memoSchema> {
  name: string;
  next: string | null;
  /** When the schedule last fired, and the result. */
  last: { at: string; result: string } | null;
}

const prefixOf = (repository: Repository): string => `${repository.queue}:schedule:`;

/**
 * Creates a Temporal schedule. Each run starts from the remote's latest commit on the branch that the user is
 * on now.
 */
export async function addSchedule(
  repository: Repository,
  { name, cron, timezone }: Pick<ScheduleSummary, 'name' | 'cron' | 'timezone'>,
  options: RunOptions,
): Promise<{ schedule: ScheduleSummary; warning: string | null }> {
  if (!/^[\w.-]{1,60}$/.test(name))
    throw new UserError(
      `"${oneLine(name, 60)}" is not a valid schedule name.`,
      'Use letters, digits, dots and dashes.',
    );
  const submission = { ...(await submissionOf(options, repository)), commit: null, files: {} };
  const { plan, branch } = submission.options;
  const memo = {
    cron,
    timezone,
    branch,
    what: `${options.job ? 'pipeline' : 'run'} ${plan} from ${submission.startBranch}`,
  };
  return withCluster(repository, async (client) => {
    await client.schedule
      .create({
        scheduleId: prefixOf(repository) + name,
        spec: { cronExpressions: [cron], timezone },
        action: {
          type: 'startWorkflow',
          workflowType: SUBMISSION,
          ...(await submissionWorkflow(repository, submission)),
        },
        // Skip a run that was missed by over an hour, so that a nightly run never starts during the day.
        policies: { overlap: 'SKIP', catchupWindow: '1h' },
        memo,
      })
      .catch((error) => {
        if (error instanceof ScheduleAlreadyRunning)
          throw new UserError(
            `There is a schedule ${name} already.`,
            `Remove it first: \`ralph schedule remove ${name}\`.`,
          );
        // The Temporal client throws a TypeError when the server rejects the cron expression or time zone.
        if (!(error instanceof TypeError)) throw error;
        throw new UserError(
          `Temporal rejected the schedule "${oneLine(cron, 60)}" in ${oneLine(timezone, 60)}: ${oneLine(error.message)}.`,
          'Give five fields, as in --cron "0 2 * * 1-5", and a zone such as Europe/Paris.',
        );
      });
    const noWorkers = await noWorkersError(client, repository);
    return {
      schedule: await describe(client, repository, name),
      warning: noWorkers && `${noWorkers.message} ${noWorkers.next}`,
    };
  });
}

async function describe(client: Client, repository: Repository, name: string): Promise<ScheduleSummary> {
  const { memo, info } = await client.schedule.getHandle(prefixOf(repository) + name).describe();
  const fired = info.recentActions.at(-1);
  return {
    name,
    ...memoSchema.catch({ cron: '', timezone: '', what: '', branch: '' }).parse(memo),
    next: info.nextActionTimes[0]?.toISOString() ?? null,
    last: fired
      ? { at: fired.takenAt.toISOString(), result: await resultOf(client, fired.action.workflow.workflowId) }
      : null,
  };
}

async function resultOf(client: Client, workflowId: string): Promise<string> {
  const handle = client.workflow.getHandle(workflowId);
  const status = (await handle.describe().catch(() => undefined))?.status.name;
  if (status === undefined) return 'unknown, because its history has expired';
  if (status !== 'COMPLETED')
    return status === 'RUNNING' ? 'waiting for a worker' : 'no worker could start it';
  const opened: SubmissionResult = await handle.result();
  if (!isSignedObject(opened)) return 'unknown, because its result is not signed';
  if (opened.kind === 'refused') return `refused. ${opened.message} ${opened.next}`;
  return opened.kind === 'started' ? 'started' : 'skipped, because the last run was still in progress';
}

export function listSchedules(repository: Repository): Promise<ScheduleSummary[]> {
  return withCluster(repository, async (client) => {
    const prefix = prefixOf(repository);
    const found: ScheduleSummary[] = [];
    for await (const { scheduleId } of client.schedule.list()) {
      if (!scheduleId.startsWith(prefix)) continue;
      // Temporal may still list a schedule that was just removed.
      await describe(client, repository, scheduleId.slice(prefix.length)).then(
        (schedule) => found.push(schedule),
        (error) => error instanceof ScheduleNotFoundError || Promise.reject(error),
      );
    }
    return found.sort((a, b) => a.name.localeCompare(b.name));
  });
}

export function removeSchedule(repository: Repository, name: string): Promise<void> {
  return withCluster(repository, (client) =>
    client.schedule
      .getHandle(prefixOf(repository) + name)
      .delete()
      .catch((error) => {
        if (!(error instanceof ScheduleNotFoundError)) throw error;
        throw new UserError(
          `${repository.name} has no schedule ${oneLine(name, 60)}.`,
          'See `ralph schedule list`.',
        );
      }),
  );
}
