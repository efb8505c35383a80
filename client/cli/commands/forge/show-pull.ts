import { EXIT } from '../../../api/errors.ts';
import type { ForgeTarget } from '../../../api/forge/target.ts';
import { type PullView, watchPull } from '../../../api/forge/views.ts';
import { describeUsage } from '../../../api/format/index.ts';
import type { GlobalOptions } from '../../options.ts';
import { paint, plain, print, printJson } from '../../output/terminal.ts';

/** Shows a followed pull request until it is merged or closed, or needs a person. Returns the exit code. */
export async function showPull(
  { json, isDemo }: GlobalOptions,
  target: ForgeTarget,
  number: number,
): Promise<number> {
  process.removeAllListeners('SIGINT');
  process.on('SIGINT', () => process.exit(EXIT.workLeft));
  const remote = target.remote ? ' --remote' : '';
  if (!json && !isDemo)
    print(
      paint(
        'dim',
        `Ctrl-C detaches. \`ralph pipeline follow ${number} --stop${remote}\` ends the following.`,
      ),
    );
  let last = '';
  const end = await watchPull(target, number, (view) => {
    if (json)
      return printJson({ event: 'pull_request_status', ...view, timestamp: new Date().toISOString() });
    const line = lineOf(view, !target.remote && !isDemo);
    if (line !== last) print(`${paint('dim', new Date().toTimeString().slice(0, 8))} ${line}`);
    last = line;
  });
  if (end && !json) {
    print('', paint('bold', `${end.url} · ${describeUsage(end.usage)}`));
    if (end.stage === 'open' && end.needsPerson && !isDemo)
      print('ralph keeps following it in the background.');
  }
  if (end?.stage === 'merged') return EXIT.done;
  return end?.needsPerson || end?.stage === 'closed' ? EXIT.needsPerson : EXIT.workLeft;
}

function lineOf({ summary, trouble, needsPerson, stage, run }: PullView, canAttach: boolean): string {
  if (trouble || needsPerson) return paint('yellow', trouble ?? summary);
  if (stage === 'merged') return paint('green', summary);
  return `${plain(summary)}${run && canAttach ? paint('dim', ` Watch it with \`ralph attach --run ${run}\`.`) : ''}`;
}
