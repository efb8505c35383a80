import { EXIT } from '../../../api/errors.ts';
import { shellQuote } from '../../../api/format/index.ts';
import { listDeadLetters, requeue } from '../../../api/run/recovery.ts';
import { openDemo } from '../../../api/setup/demo.ts';
import type { RunOptions } from '../../../api/types.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { follow } from '../../output/follow.ts';
import { print, say } from '../../output/terminal.ts';
import { runAndFollow } from '../run/start.ts';

const HINT = 'Use dollars.';
const INTRODUCTION = `This demo has a scripted agent: no model is called. The engine, git and the tests are real.
GitHub is a local stand-in, with a CI that really runs. Your own account and settings are not used.
Watch T2 claim success and be refused, T3 ask a question, and a review find a bug.
Then CI fails on a changelog rule that only it has, and ralph repairs that and merges.
`;

const informer = ({ json }: GlobalOptions): ((text: string) => void) => (json ? say : print);

async function runPipeline(globals: GlobalOptions, options: RunOptions): Promise<number> {
  const exitCode = await runAndFollow(globals, options, false);
  const checkout = checkoutOf(globals);
  if (exitCode !== EXIT.needsPerson || (await listDeadLetters(checkout)).length === 0) return exitCode;
  informer(globals)(
    `\nYou would now answer the question. The demo does it for you: ralph requeue T3 --hint "${HINT}"\n`,
  );
  const since = new Date().toISOString();
  await requeue(checkout, say, 'T3', HINT);
  return follow(checkout, globals, '', { since });
}

export async function demo(given: GlobalOptions): Promise<number> {
  const { options, home, remote, readRepair, close } = await openDemo();
  const inform = informer(given);
  inform(INTRODUCTION);
  const exitCode = await runPipeline({ ...given, cwd: options.cwd, isDemo: true }, options).finally(close);
  if (exitCode === EXIT.done) {
    const { errors, commit } = await readRepair();
    inform(["\nThe agent got these errors from CI's log:", ...errors].join('\n  '));
    inform(`Its repair passed the checks and a review, and ralph pushed it:\n  ${commit}`);
  }
  inform(`\nThe demo has stopped its engine and the stand-in. Its files are kept. Try:
  git -C ${shellQuote(remote)} log --stat --all
  RALPH_HOME=${shellQuote(home)} ralph --cwd ${shellQuote(options.cwd)} report`);
  return exitCode;
}
