import { checksOf } from '../../../activities/agents/builtin/checks.ts';
import { UserError } from '../../../domain/errors.ts';
import { listed, plural } from '../../../domain/text.ts';
import { withChat } from '../../api/agent/chat.ts';
import { type Prepared, prepareSession, type SessionRequest } from '../../api/agent/prepare.ts';
import { ChatTerminal } from '../chat/talk.ts';
import type { Common } from '../options.ts';
import { describeProvider } from '../output/preflight-lines.ts';
import { labelled, print, printJson, say } from '../output/terminal.ts';

type Flags = Omit<SessionRequest, 'cwd' | 'noConfirm'> & {
  confirm: boolean;
  output?: string;
  deepseek?: boolean;
};

export async function agent(
  common: Common,
  words: string[],
  { confirm, output, deepseek, resume, ...flags }: Flags,
): Promise<number> {
  const json = common.json || output === 'json';
  // In `--resume "go on"`, the words are no id.
  const misread =
    typeof resume === 'string' && !/^[\da-f]{4,8}$/.test(resume) && words.length === 0 && /\s/.test(resume);
  const request = (misread ? resume : words.join(' ')).trim();
  if (words.length > 0 && !request)
    throw new UserError('The request is empty.', 'Say what the agent is to do, or give none for a chat.');
  const ready = await prepareSession({
    cwd: common.cwd,
    ...flags,
    resume: misread || resume,
    ...(!confirm && { noConfirm: true }),
  });

  const { session, spec, resumed } = ready;
  const { name: provider, model } = spec.provider;
  if (json)
    printJson({
      event: 'started',
      session: session.id,
      resumed,
      workspace: spec.cwd,
      provider,
      model,
      log: session.files.log,
    });
  else print(...(await introduction(ready)), '');
  return withChat(ready, say, (chat) =>
    new ChatTerminal(chat, { json, verbose: common.verbose, dryRun: spec.dryRun }).hold(request),
  );
}

async function introduction({ session, spec, resumed, confinement, idle }: Prepared): Promise<string[]> {
  return labelled([
    ['Session', `${session.id}${resumed ? ', resumed' : ''}, in ${spec.cwd}`],
    ['Agent', `${describeProvider(spec.provider)}; ${plural(spec.maxTurns, 'turn')} for each request`],
    ['Checks', (await checksOf(spec)).join('; ') || 'none'],
    ['Sandbox', confinement],
    ['Dry run', spec.dryRun && 'nothing is changed or run'],
    ['Unused', idle.length > 0 && `ralph-coder's ${listed(idle)}`],
  ]);
}
