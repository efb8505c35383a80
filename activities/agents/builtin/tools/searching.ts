import { statSync } from 'node:fs';
import { relative } from 'node:path';
import * as z from 'zod';
import { locate } from './files.ts';
import { filesMatching, globMatcher, isShown, ripgrep } from './ripgrep.ts';
import { OUTPUT_CHARACTERS, path, type ToolContext, ToolError, tool, whole } from './tool.ts';

const pattern = z.string().min(1).describe('A regular expression. Begin it with (?i) to ignore case.');
const context = whole(0, 50).describe('Lines to show around each match');
const FORMAT = [
  '--with-filename',
  '--null',
  '--line-number',
  '--max-columns=300',
  '--max-columns-preview',
  '--sort=path',
];

async function search(
  use: ToolContext,
  regexp: string,
  around: number,
  targets: string[],
  glob?: string,
): Promise<string> {
  const matches = globMatcher(glob);
  let found = '';
  for await (const line of ripgrep(use, [
    ...FORMAT,
    '--crlf',
    `--context=${around}`,
    `--regexp=${regexp}`,
    '--',
    ...targets,
  ])) {
    const [file = '', rest] = line.split('\0');
    if (rest === undefined || !matches(file) || !isShown(use, file)) continue;
    if (found.length + line.length > OUTPUT_CHARACTERS)
      return `${found}[There is more. Narrow the pattern or the glob.]`;
    found += `${file}:${rest}\n`;
  }
  if (!found && glob && (await filesMatching(use, glob)).length === 0)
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
  ({ pattern, glob, context = 0 }, use) => search(use, pattern, context, [], glob),
);

export const search_in_file = tool(
  'Searches one file.',
  { path, pattern, context },
  ({ path, pattern, context = 2 }, use) => {
    const real = locate(use.area, path);
    if (!statSync(real, { throwIfNoEntry: false })?.isFile())
      throw new ToolError(`${path} is not a file. Use search_codebase, or look for it with glob.`);
    return search(use, pattern, context, [`./${relative(use.area.cwd, real)}`]);
  },
);
