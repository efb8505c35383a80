// Describes what a candidate's changes consist of, for its reviewer.
import type { Facts } from './facts.ts';
import { isDocumentation, type TestLayout } from './test-guard/layout.ts';

/** Each pattern matches comments that fill their lines. */
const COMMENTS: [files: RegExp, comments: RegExp][] = [
  [
    /\.(?:[cm]?[jt]sx?|go|rs|java|kts?|scala|swift|cs|c|h|cc|cpp|hpp|php|dart|s?css)$/,
    /^[ \t]*(?:\/\/.*|\/\*(?:(?!\*\/)[\s\S]){0,5000}\*\/[ \t\r]*$)/gm,
  ],
  [/\.(?:py|rb|sh|bash|pl|exs?|ya?ml|toml)$|(?:^|\/)(?:Makefile|Dockerfile)$/, /^[ \t]*#(?!!).*/gm],
  [/\.(?:sql|lua|hs)$/, /^[ \t]*--.*/gm],
];

const STRAY =
  /(?:^|\/)(?:(?:notes?|todo|plan|summary|progress|questions?|implementation[\w-]*)\.(?:md|txt)|(?:scratch|tmp|temp|debug|repro|untitled)(?:[._-][^/]*)?|nohup\.out|\.DS_Store|[^/]*(?:\.(?:bak|orig|rej|old|tmp|log|swp)|~))$/i;

/** Whether a new file looks like a note, a backup or scratch work. */
export const looksStray = (path: string, guardedKind: TestLayout['guardedKind']): boolean =>
  STRAY.test(path) && !guardedKind(path);

/** Whether two versions of a source file differ only in comments and blank lines. */
function differsOnlyInComments(path: string, before: string, after: string): boolean {
  const comments = COMMENTS.find(([files]) => files.test(path))?.[1];
  if (!comments || before === after) return false;
  const codeOf = (text: string): string =>
    text
      .replace(comments, '')
      .split('\n')
      .filter((line) => line.trim())
      .join('\n');
  return codeOf(before) === codeOf(after);
}

export interface FileVersions {
  path: string;
  before(): Promise<string>;
  text(): string;
}

/** Null if any change is to code that the product runs. Otherwise the most substantial kind of change. */
export async function onlyChangesOf(
  files: readonly FileVersions[],
  guardedKind: TestLayout['guardedKind'],
): Promise<Facts['onlyChanges']> {
  let found: Facts['onlyChanges'] = files.length === 0 ? 'nothing' : 'documentation';
  for (const file of files) {
    const { path } = file;
    if ((isDocumentation(path) && !guardedKind(path)) || /^notes?\.txt$/i.test(path)) continue;
    if (guardedKind(path) === 'test' || guardedKind(path) === 'snapshot') found = 'tests';
    else if (!differsOnlyInComments(path, await file.before(), file.text())) return null;
    else if (found !== 'tests') found = 'comments';
  }
  return found;
}
