import { basename, join, relative } from 'node:path';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { execa } from 'execa';
import { messageOf } from '../../domain/errors.ts';
import { toRunEvent } from '../../domain/reporting/event-text.ts';
import { type HookCall, hookEnvironment, notificationText } from '../../domain/run/hooks.ts';
import { oneLine } from '../../domain/text.ts';
import { replaceFile } from '../../workspace/files.ts';
import { fetchWithProxy } from '../../workspace/network/fetch.ts';
import { describeEnd, shell, succeeded, supervise } from '../../workspace/process/supervise.ts';
import { maskStrings } from '../../workspace/secrets/mask.ts';
import type { Job } from '../context.ts';
import type { Announcement, InRun } from '../contract.ts';

const NOTICE_TIMEOUT_MS = 10_000;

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
  if (desktop && !expected && Context.current().info.attempt === 1)
    await showOnDesktop(desktop, `ralph: ${project}`, text);
  if (webhook)
    await post(webhook, { ...event, id, runId, project, text: escapeMarkup(`${project}: ${text}`) });
  return { runId };
}

/** Slack and Linux desktop notifications would read these characters as markup. */
const escapeMarkup = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** A failure is ignored, because over SSH the program exists but there is no desktop. */
async function showOnDesktop(program: string, title: string, text: string): Promise<void> {
  const script = [
    'on run argv',
    'display notification (item 2 of argv) with title (item 1 of argv)',
    'end run',
  ];
  const args =
    basename(program) === 'osascript'
      ? [...script.flatMap((line) => ['-e', line]), title, text]
      : ['--app-name=ralph', '--', title, escapeMarkup(text).replaceAll('\\', '\\\\')];
  await execa(program, args, { reject: false, timeout: NOTICE_TIMEOUT_MS, stdio: 'ignore' });
}

async function post(url: string, body: object): Promise<void> {
  const target = new URL(url);
  const login =
    target.username && `${decodeURIComponent(target.username)}:${decodeURIComponent(target.password)}`;
  [target.username, target.password] = ['', ''];
  // A webhook's path is usually a secret, so messages name only the host.
  const fail = (cause: string, nonRetryable: boolean): never => {
    throw ApplicationFailure.create({
      message: `The webhook at ${target.host} ${cause}.`,
      type: 'Webhook',
      nonRetryable,
    });
  };
  const response = await fetchWithProxy(target, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      ...(login && { authorization: `Basic ${Buffer.from(login).toString('base64')}` }),
    },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(NOTICE_TIMEOUT_MS),
  }).catch((error) => fail(`could not be reached: ${messageOf(error.cause ?? error)}`, false));
  await response.body?.cancel();
  if (!response.ok) fail(`answered ${response.status}`, response.status < 500 && response.status !== 429);
}
