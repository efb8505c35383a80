import { basename } from 'node:path';
import { ApplicationFailure } from '@temporalio/activity';
import { execa } from 'execa';
import { messageOf } from '../../domain/errors.ts';
import type { RunSpec } from '../../domain/run/spec.ts';
import { fetchWithProxy } from '../../workspace/network/fetch.ts';

const NOTICE_TIMEOUT_MS = 10_000;

/** Shows the text on the desktop, and posts it to the webhook together with `fields`. */
export async function sendNotice(
  { desktop, webhook }: RunSpec['notify'],
  project: string,
  text: string,
  fields: object,
): Promise<void> {
  if (desktop) await showOnDesktop(desktop, `ralph: ${project}`, text);
  if (webhook) await post(webhook, { ...fields, project, text: escapeMarkup(`${project}: ${text}`) });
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
