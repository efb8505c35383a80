import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { rankLearnings } from '../../../domain/attempt/memory.ts';
import { UserError } from '../../../domain/errors.ts';
import { oneLine } from '../../../domain/text.ts';
import { Home } from '../../../workspace/store/home.ts';
import {
  LEARNINGS,
  learningFile,
  learningFolders,
  readLearnings,
} from '../../../workspace/store/learnings.ts';
import { writeAll } from '../../api/pipeline/drafts.ts';
import { openSettings } from '../../api/plan/project.ts';
import type { Common } from '../options.ts';
import { paint, plain, print, printJson } from '../output/terminal.ts';

export async function list({ cwd, json }: Common, words: string[]): Promise<undefined> {
  const all = readLearnings(learningFolders([openSettings({ cwd }).dir], new Home().dir));
  const learnings = words.length > 0 ? rankLearnings(all, words.join(' ')) : all;
  if (json) return void printJson({ learnings });
  if (learnings.length === 0) print('There is no such learning.');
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
  { cwd, json }: Common,
  problem: string,
  flags: { fix: string; cause?: string; tags?: string; global?: boolean },
): Promise<undefined> {
  const [said = '', cause = '', fix = ''] = [problem, flags.cause ?? '', flags.fix].map((text) =>
    oneLine(text, 600),
  );
  if (!said || !fix)
    throw new UserError(
      'A learning needs a problem and a fix.',
      'Give both: ralph learnings add "…" --fix "…".',
    );
  const { name, text } = learningFile({
    problem: said,
    cause,
    fix,
    tags: flags.tags?.split(/\s*,\s*/) ?? [],
  });
  const home = new Home();
  if (flags.global) home.create();
  const path = flags.global ? home.path('learnings', name) : join(openSettings({ cwd }).dir, LEARNINGS, name);
  if (existsSync(path))
    throw new UserError('There is a learning about that problem already.', `Edit it: ${path}`);
  writeAll(new Map([[path, text]]));
  if (json) printJson({ path });
  else print(plain(`Wrote ${flags.global ? path : relative(cwd, path)}.`));
  return undefined;
}
