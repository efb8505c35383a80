import { relative } from 'node:path';
import { addLearning, listLearnings } from '../../../api/learnings.ts';
import type { GlobalOptions } from '../../options.ts';
import { paint, plain, print, printJson } from '../../output/terminal.ts';

export async function list({ cwd, json }: GlobalOptions, words: string[]): Promise<undefined> {
  const learnings = listLearnings(cwd, words.length > 0 ? words.join(' ') : undefined);
  if (json) return void printJson({ learnings });
  if (learnings.length === 0) print('No learnings were found.');
  for (const { problem, cause, fix, path } of learnings)
    print(
      paint('bold', problem),
      ...(cause ? [plain(`  Cause: ${cause}`)] : []),
      plain(`  Fix: ${fix}`),
      paint('dim', `  ${relative(cwd, path)}`),
    );
  return undefined;
}

export async function add(
  { cwd, json }: GlobalOptions,
  problem: string,
  flags: { fix: string; cause?: string; tags?: string; global?: boolean },
): Promise<undefined> {
  const path = addLearning(cwd, { ...flags, problem, tags: flags.tags?.split(/\s*,\s*/) });
  if (json) printJson({ path });
  else print(plain(`Wrote ${flags.global ? path : relative(cwd, path)}.`));
  return undefined;
}
