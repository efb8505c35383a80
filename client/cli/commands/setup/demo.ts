import { EXIT } from '../../../api/errors.ts';
import { shellQuote } from '../../../api/format/index.ts';
import { listDeadLetters, requeue } from '../../../api/run/recovery.ts';
import { createDemo } from '../../../api/setup/demo.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { follow } from '../../output/follow.ts';
import { print, say } from '../../output/terminal.ts';
import { runAndFollow } from '../run/start.ts';

const HINT = 'Use dollars.';

export async function demo(given: GlobalOptions): Promise<number> {
  const options = await createDemo();
  const globals = { ...given, cwd: options.cwd };
  const inform = globals.json ? say : print;
  inform('This demo has a scripted agent: no model is called. The engine, git and the tests are real.');
  inform('Watch T2 claim success and be refused, T3 ask a question, and a review find a bug.\n');
  let exitCode = await runAndFollow(globals, options, false);

  const checkout = checkoutOf(globals);
  if (exitCode === EXIT.needsPerson && (await listDeadLetters(checkout)).length > 0) {
    inform(
      `\nYou would now answer the question. The demo does it for you: ralph requeue T3 --hint "${HINT}"\n`,
    );
    const since = new Date().toISOString();
    await requeue(checkout, say, 'T3', HINT);
    exitCode = await follow(checkout, globals, 'Ctrl-C stops the agent and keeps its work.', { since });
  }
  inform(
    `\nThe project is in ${options.cwd}. Try: git -C ${shellQuote(options.cwd)} log --stat ${options.branch}`,
  );
  return exitCode;
}
