import { basename, join, relative } from 'node:path';
import { Context } from '@temporalio/activity';
import { toRunEvent } from '../../domain/reporting/text/event.ts';
import { type HookCall, hookEnvironment, notificationText } from '../../domain/run/hooks.ts';
import { oneLine } from '../../domain/text.ts';
import { replaceFile } from '../../workspace/files.ts';
import { describeEnd, shell, succeeded, supervise } from '../../workspace/process/supervise.ts';
import { maskStrings } from '../../workspace/secrets/mask.ts';
import type { Job } from '../context.ts';
import type { Announcement, InRun } from '../contract.ts';
import { sendNotice } from './notice.ts';

/** Runs a hook as a detached step, so that a crash neither loses it nor runs it twice. */
export async function runHook({ run, signal }: Job, request: Announcement & HookCall): Promise<InRun> {
  const { spec, checkout } = run;
  const { runId, id, hook } = request;
  const event = toRunEvent(request.event, spec);
  const stdin = checkout.privatePath('hook-event.json');
  const slot = run.slot('hooks');
  const step = slot.step(`hook-${id}`);
  if (!step.adoptable) await slot.stopProcesses();
  const { cwd, log } = (await run.remote?.readyForHook(slot, !step.adoptable)) ?? {
    cwd: join(checkout.root, spec.project),
    log: run.layout.hooksLog(),
  };
  const end = await supervise(
    step,
    {
      argv: shell(spec.hooks[hook] ?? ''),
      cwd,
      env: hookEnvironment(request, event),
      stdin,
      stdout: log,
    },
    {
      signal,
      timeoutMs: spec.timeoutsMs.hook,
      beforeStart: async () => replaceFile(stdin, `${JSON.stringify(event)}\n`),
    },
  );
  const message = `The ${hook} hook ${describeEnd(end)}. See ${relative(checkout.root, log)}.`;
  if (!succeeded(end)) run.journal.append(`hook/${id}`, { event: 'warning', type: 'hook', message });
  return { runId };
}

export async function notify({ run }: Job, { runId, id, ...request }: Announcement): Promise<InRun> {
  const event = maskStrings(toRunEvent(request.event, run.spec));
  const { desktop, webhook } = run.spec.notify;
  const project = basename(run.checkout.root);
  const text = oneLine(notificationText(event), 1000);
  // A person who stopped the run needs no desktop notification about it.
  const expected = event.event === 'stopped' && event.reason === 'stopped';
  const shown = !expected && Context.current().info.attempt === 1;
  await sendNotice({ desktop: shown ? desktop : null, webhook }, project, text, { ...event, id, runId });
  return { runId };
}
