import type { Chat } from '../../api/agent/chat.ts';
import { undoLastRequest } from '../../api/agent/checkpoints.ts';
import { checkpointSession } from '../../api/checkpoints/index.ts';
import { EXIT, UserError } from '../../api/errors.ts';
import { describeProviderFix } from '../../api/format/details.ts';
import { oneLine } from '../../api/format/index.ts';
import type { Question, RequestOutcome } from '../../api/types.ts';
import { describeSessionRevert } from '../output/revert.ts';
import { plain, print, say } from '../output/terminal.ts';
import { changedFilesLines } from './changes.ts';
import { confirmationPrompt, describeQuestion } from './confirmation.ts';
import { COMMAND_NAMES, HELP } from './help.ts';
import { ChatInput, INTERRUPT, type TypedLine } from './input.ts';
import { ChatView } from './view.ts';

const CTRL_C = '\x03';
const NO_CONFIRMATION = 'Nobody is here to confirm it.';
/**
 * A second SIGINT within this time is ignored, because a wrapper such as npm forwards the same Ctrl-C again.
 */
const REPEAT_MS = 500;

const EXIT_CODES: Record<RequestOutcome['kind'], number> = {
  done: EXIT.done,
  finished: EXIT.done,
  gave_up: EXIT.needsPerson,
  asks: EXIT.needsPerson,
  failed: EXIT.needsPerson,
  unusable: EXIT.needsPerson,
  stopped: EXIT.workLeft,
  at_limit: EXIT.workLeft,
  over_budget: EXIT.workLeft,
  busy: EXIT.workLeft,
};

/** Runs one of the chat's commands. A mistake of the user's is reported, and does not end the chat. */
async function sayingErrors<Result>(command: () => Promise<Result>): Promise<Result | undefined> {
  try {
    return await command();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    say(`${error.message} ${error.next}`);
    return undefined;
  }
}

/** Runs a session in the terminal, either for a single request or as a chat. */
export class ChatTerminal {
  private readonly view: ChatView;
  private readonly input: ChatInput;
  private readonly resume: string;
  private chatting = false;

  constructor(
    private readonly chat: Chat,
    private readonly options: ConstructorParameters<typeof ChatView>[0],
  ) {
    this.view = new ChatView(options);
    this.input = new ChatInput(options.json || !process.stdout.isTTY ? process.stderr : process.stdout);
    this.resume = `ralph agent --resume ${chat.session.id}`;
  }

  /**
   * Finishes any interrupted request, then runs `request`, or starts a chat if `request` is empty. Returns
   * the exit code.
   */
  async run(request: string): Promise<number> {
    const { chat } = this;
    const { question, requestState } = chat.transcript.state;
    let status: number = EXIT.done;
    if (chat.unfinished && question && request && !question.confirms)
      return this.followRequest(chat.answer(request));
    if (chat.unfinished) status = await this.followRequest(chat.resume());
    else if (
      !request &&
      !process.stdin.isTTY &&
      requestState.end &&
      EXIT_CODES[requestState.end.outcome.kind] === EXIT.workLeft
    ) {
      const first = await this.input.read('');
      status = await this.followRequest(chat.request(typeof first === 'string' ? first : ''));
    }
    if (chat.unfinished) return status;
    return request ? this.followRequest(chat.request(request)) : this.runChat(status);
  }

  private async runChat(first: number): Promise<number> {
    if (process.stdin.isTTY)
      say('Type a request, or /help. Ctrl-C interrupts the agent, and `exit` ends the chat.');
    this.chatting = true;
    if (process.stdin.isTTY) this.view.undoCommand = '/undo';
    let status = first;
    while (!this.chat.unfinished) {
      const line = await this.input.read('>> ', COMMAND_NAMES);
      if (typeof line !== 'string' || /^\/?(?:exit|quit)$/i.test(line))
        return process.stdin.isTTY ? EXIT.done : status;
      // A path such as /etc/hosts starts a request.
      const [, command, argument] = /^(\/[a-z?]*)(?: +(.+))?$/i.exec(line) ?? [];
      if (command && (!argument || COMMAND_NAMES.includes(command)))
        status = (await this.runCommand(command, argument)) ?? status;
      else if (line) status = await this.followRequest(this.chat.request(line));
    }
    return status;
  }

  /** Returns an exit code if the command has one. */
  private async runCommand(command: string, argument: string | undefined): Promise<number | undefined> {
    if (command === '/checkpoint') await sayingErrors(() => this.checkpoint(argument));
    else if (argument) say(`Type ${command} with nothing after it.`);
    else if (command === '/undo') return (await sayingErrors(() => this.undo())) ?? EXIT.needsPerson;
    else if (command === '/clear') {
      this.chat.clear();
      this.view.show({ type: 'clear' });
    } else if (['/help', '/?', '/'].includes(command)) (this.options.json ? say : print)(HELP);
    else say(`There is no command ${command}. The commands are ${COMMAND_NAMES.join(', ')}.`);
    return undefined;
  }

  private async checkpoint(wanted: string | undefined): Promise<void> {
    this.view.show({ type: 'checkpoint', ...(await checkpointSession(this.chat.session, wanted)) });
  }

  private async undo(): Promise<number> {
    const result = await undoLastRequest(this.chat.session);
    this.chat.skipNewEntries();
    for (const message of describeSessionRevert(result))
      this.view.showEvent({ event: 'notice', message: plain(message) });
    return result.unrestored.some(({ reason }) => reason !== 'committed') ? EXIT.needsPerson : EXIT.done;
  }

  /**
   * Shows the agent's work on a request and relays its questions, until the request ends or the input runs
   * out.
   */
  private async followRequest(starting: Promise<void>): Promise<number> {
    const { chat, view } = this;
    let interruptedAt: number | undefined;
    const interrupt = (): void => {
      if (interruptedAt === undefined) starting.then(() => chat.interrupt()).catch(() => {});
      else if (Date.now() - interruptedAt > REPEAT_MS) process.exit(EXIT.workLeft);
      interruptedAt ??= Date.now();
    };
    process.on('SIGINT', interrupt);
    try {
      await starting;
      for (;;) {
        await view.follow(chat.follow({ toTheEnd: interruptedAt !== undefined }));
        const { question, requestState } = chat.transcript.state;
        if (requestState.end) return this.reportOutcome(requestState.end.outcome);
        if (interruptedAt !== undefined || !question) continue;
        if (chat.approvals.covers(question)) {
          if (this.options.json) view.show(question);
          await chat.answer('y');
          continue;
        }
        // Let Ctrl-C end the process while waiting, because a read from a pipe cannot be cancelled.
        process.off('SIGINT', interrupt);
        const typed = await this.ask(question);
        process.on('SIGINT', interrupt);
        if (typed === INTERRUPT) interrupt();
        else if (typed === null && !question.confirms) break;
        else await chat.answer(typed ?? NO_CONFIRMATION);
        if (typed === null)
          say(
            'The command was not run, because nobody is here to confirm it. Pass --no-confirm to allow commands.',
          );
      }
      const { undo } = chat;
      if (undo) (this.options.json ? say : print)(changedFilesLines(undo).join('\n'));
      say(`The agent is waiting for your answer: ${this.resume} "…"`);
      return EXIT.needsPerson;
    } finally {
      process.off('SIGINT', interrupt);
    }
  }

  /** Shows a question and reads the answer. On a terminal, only what is typed after that counts. */
  private async ask(question: Question): Promise<TypedLine> {
    const { input, view } = this;
    const typedAhead = await input.discardTypedAhead();
    if (typedAhead.includes(CTRL_C)) return INTERRUPT;
    if (typedAhead.trim()) say(`\nIgnored what you typed before this question: ${oneLine(typedAhead, 60)}`);
    view.show(question);
    // Standard output is JSON or has been redirected, so the person at the terminal has not seen the question.
    if (process.stdin.isTTY && input.output !== process.stdout)
      input.output.write(`${describeQuestion(question)}\n`);
    return input.read(question.confirms ? confirmationPrompt(question, input.output) : '? ');
  }

  private reportOutcome(outcome: RequestOutcome): number {
    const status = EXIT_CODES[outcome.kind];
    if (outcome.kind === 'unusable')
      say(
        describeProviderFix(outcome, {
          resume: `\`${this.resume}\``,
          thenResumeWithNewEnvironment: `, then run \`${this.resume}\` from that shell.`,
        }),
      );
    else if (outcome.kind === 'busy' && outcome.retryAt)
      say(`Resume after ${new Date(outcome.retryAt).toLocaleString()} with \`${this.resume}\`.`);
    else if (status === EXIT.workLeft && !this.chatting) say(`Resume with \`${this.resume}\`.`);
    return status;
  }
}
