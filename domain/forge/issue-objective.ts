import type { Comment, Issue } from './forge.ts';
import { quotedAsData, visibleText, visibleTitle } from './trust.ts';

/** The objective travels in workflow histories, so a long discussion is cut to its newest comments. */
const COMMENTS_LENGTH = 66_000;

function discussion(comments: readonly Comment[]): string[] {
  const quoted = comments
    .filter(({ body }) => !body.startsWith('<!-- ralph:'))
    .map(({ author, body }) => ({
      writer: author?.login ?? 'A deleted account',
      text: visibleText(body).trim(),
    }))
    .filter(({ text }) => text !== '')
    .map(({ writer, text }) => `${writer} wrote:\n\n${quotedAsData(text)}`);
  if (quoted.length === 0) return [];
  let room = COMMENTS_LENGTH;
  const lastOmitted = quoted.findLastIndex((text) => {
    room -= text.length;
    return room < 0;
  });
  const omitted = lastOmitted < 0 ? '' : ` Older comments are left out: ${lastOmitted + 1}.`;
  return [`Comments on the issue, oldest first.${omitted}`, ...quoted.slice(lastOmitted + 1)];
}

/** What agents are told about an issue. The caller passes only the comments of trusted authors. */
export function issueObjective(
  { title, body }: Pick<Issue, 'number' | 'title' | 'body'>,
  comments: readonly Comment[],
): string {
  return [visibleTitle(title), visibleText(body).trim(), ...discussion(comments)]
    .filter(Boolean)
    .join('\n\n');
}
