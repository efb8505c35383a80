import { withChat } from '../../../api/agent/chat.ts';
import { prepareSession, type SessionRequest } from '../../../api/agent/prepare.ts';
import { sessionRows } from '../../../api/agent/summary.ts';
import { UserError } from '../../../api/errors.ts';
import { ChatTerminal } from '../../chat/terminal.ts';
import type { GlobalOptions } from '../../options.ts';
import { labelled, paint, print, printJson, say } from '../../output/terminal.ts';

type AgentFlags = Omit<SessionRequest, 'cwd' | 'noConfirm'> & {
  confirm: boolean;
  output?: string;
  deepseek?: boolean;
};

export async function agent(
  globals: GlobalOptions,
  words: string[],
  { confirm, output, deepseek, resume, ...flags }: AgentFlags,
): Promise<number> {
  const json = globals.json || output === 'json';
  // In `--resume "go on"`, the value is the request and not a session id.
  const resumeIsRequest =
    typeof resume === 'string' && !/^[\da-f]{4,8}$/.test(resume) && words.length === 0 && /\s/.test(resume);
  const request = (resumeIsRequest ? resume : words.join(' ')).trim();
  if (words.length > 0 && !request)
    throw new UserError(
      'The request is empty.',
      'Say what the agent should do, or leave out the request to start a chat.',
    );
  const ready = await prepareSession({
    cwd: globals.cwd,
    ...flags,
    resume: resumeIsRequest || resume,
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
      dryRun: spec.dryRun,
      noConfirm: spec.unasked === null,
    });
  else print(...labelled(await sessionRows(ready)), '');
  return withChat(ready, say, (chat) => {
    // A request that is still running has the new permissions only from here on.
    for (const message of ready.notices)
      if (json) printJson({ event: 'notice', message });
      else print(paint('yellow', message));
    return new ChatTerminal(chat, { json, verbose: globals.verbose, dryRun: spec.dryRun, cwd: spec.cwd }).run(
      request,
    );
  });
}
