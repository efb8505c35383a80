import { statSync } from 'node:fs';
import { relative } from 'node:path';
import * as z from 'zod';
import { shorten } from '../../../../../domain/text.ts';
import { maskForModel } from '../../../../../workspace/secrets/marks.ts';
import { resolveToolPath } from '../files/access.ts';
import { OUTPUT_CHARACTERS, optionalInt, path, type ToolContext, ToolError, tool } from '../tool.ts';
import { filesMatching, globMatcher, isShown, ripgrep } from './ripgrep.ts';

const pattern = z.string().min(1).describe('A regular expression. Begin it with (?i) to ignore case.');
const context = optionalInt(0, 50).describe('Lines to show around each match');
const LINE_CHARACTERS = 300;
/** Ripgrep cuts a line far later than where it is shortened, so that no secret is cut before it is masked. */
const FORMAT = [
  '--with-filename',
  '--null',
  '--line-number',
  '--max-columns=10000',
  '--max-columns-preview',
  '--sort=path',
];

async function search(
  ctx: ToolContext,
  regexp: string,
  around: number,
  targets: string[],
  glob?: string,
): Promise<string> {
  const matches = globMatcher(glob);
  let found = '';
  for await (const line of ripgrep(ctx, [
    ...FORMAT,
    '--crlf',
    `--context=${around}`,
    `--regexp=${regexp}`,
    '--',
    ...targets,
  ])) {
    const [file = '', rest] = line.split('\0');
    if (rest === undefined || !matches(file) || !isShown(ctx, file)) continue;
    const row = `${file}:${shorten(maskForModel(rest), LINE_CHARACTERS)}\n`;
    if (found.length + row.length > OUTPUT_CHARACTERS)
      return `${found}[There is more. Narrow the pattern or the glob.]`;
    found += row;
  }
  if (!found && glob && (await filesMatching(ctx, glob)).length === 0)
    return `No file matches ${glob}. See list_dir.`;
  return found.trimEnd() || 'No match. Try a shorter pattern.';
}

export const search_codebase = tool(
  'Searches the contents of all files that git does not ignore.',
  {
    pattern,
    glob: z.string().optional().describe('Only files that match this, such as *.py or src/'),
    context,
  },
  ({ pattern, glob, context = 0 }, ctx) => search(ctx, pattern, context, [], glob),
);

export const search_in_file = tool(
  'Searches one file.',
  { path, pattern, context },
  ({ path, pattern, context = 2 }, ctx) => {
    const real = resolveToolPath(ctx.area, path);
    if (!statSync(real, { throwIfNoEntry: false })?.isFile())
      throw new ToolError(`${path} is not a file. Use search_codebase, or look for it with glob.`);
    return search(ctx, pattern, context, [`./${relative(ctx.area.cwd, real)}`]);
  },
);
