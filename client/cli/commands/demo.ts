import { EXIT } from '../../api/errors.ts';
import { shellQuote } from '../../api/format/index.ts';
import { listDeadLetters, requeue } from '../../api/run/recovery.ts';
import { createDemo } from '../../api/setup/demo.ts';
import { type Common, checkoutOf } from '../options.ts';
import { follow } from '../output/follow.ts';
import { print, say } from '../output/terminal.ts';
import { perform } from './run.ts';

const HINT = 'Use dollars.';

export async function demo(given: Common): Promise<number> {
  const options = await createDemo();
  const common = { ...given, cwd: options.cwd };
  const tell = common.json ? say : print;
  tell('This demo has a scripted agent: no model is called. The engine, git and the tests are real.');
  tell('Watch T2 claim success and be refused, T3 ask a question, and a review find a bug.\n');
  let exitCode = await perform(common, options, false);

  const checkout = checkoutOf(common);
  if (exitCode === EXIT.needsPerson && (await listDeadLetters(checkout)).length > 0) {
    tell(`\nIn the morning you would answer, as the demo now does: ralph requeue T3 --hint "${HINT}"\n`);
    const since = new Date().toISOString();
    await requeue(checkout, say, 'T3', HINT);
    exitCode = await follow(checkout, common, 'Ctrl-C stops the agent and keeps its work.', { since });
  }
  tell(
    `\nThe project is in ${options.cwd}. Try: git -C ${shellQuote(options.cwd)} log --stat ${options.branch}`,
  );
  return exitCode;
}
