import { EXIT, UserError } from '../../../api/errors.ts';
import { followPull, unfollowPull } from '../../../api/forge/follow.ts';
import { oneLine } from '../../../api/format/index.ts';
import type { GlobalOptions } from '../../options.ts';
import { labelled, print, printJson, say } from '../../output/terminal.ts';
import { optionsOf, type RunFlags } from '../run/start.ts';
import { showPull } from './show-pull.ts';

export async function follow(
  globals: GlobalOptions,
  given: string | undefined,
  { stop, merge, ...flags }: RunFlags & { stop?: boolean; merge?: boolean },
): Promise<number> {
  if (stop) {
    if (merge) throw new UserError('--stop and --merge ask for opposite things.', 'Give one of them.');
    const number = await unfollowPull(globals, given, say);
    if (globals.json) printJson({ stopped: number });
    else print(`ralph no longer follows pull request ${number}.`);
    return EXIT.done;
  }
  const { cwd, ...options } = optionsOf(globals, {}, flags);
  const { pull, merges, rows } = await followPull(globals, given, { ...options, merge }, say);
  const heading = labelled([
    ['Following', `#${pull.number} ${oneLine(pull.title, 80)}\n${pull.url}`],
    [
      'Merge',
      merges
        ? "by ralph, once CI is green and the repository's rules are met"
        : 'left to you; add --merge to have ralph do it',
    ],
    ...rows,
  ]);
  if (!globals.json) print(...heading, '');
  if (!flags.detach) return showPull(globals, globals, pull.number);
  if (globals.json) printJson({ event: 'following', number: pull.number, url: pull.url });
  else print('ralph follows it in the background. See `ralph pipeline list`.');
  return EXIT.done;
}
