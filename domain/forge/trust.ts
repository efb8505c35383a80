// Decides whose text reaches an agent, and in what form.
import type { Author, Forge } from './forge.ts';
import { visibleBlocks } from './visible-blocks.ts';

const INVISIBLE = /(?:(?![\t\n])[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}])+/gu;
/** Emoji and some scripts need one of these after a character. */
const JOINER = /^(?:\ufe0f?\u200d|\u200c|\ufe0f)$/;
const CHARACTER_REFERENCE = /&#(?:x([\da-f]{1,6})|(\d{1,7}));/gi;

function withoutInvisibleCharacters(text: string): string {
  return text.replace(INVISIBLE, (run: string, at: number) =>
    JOINER.test(run) && text.charCodeAt(at - 1) > 0xff ? run : '',
  );
}

/** A page shows nothing for `&#xE0041;`, though a model can read it as a letter. */
function withoutEncodedTags(text: string): string {
  return text.replace(CHARACTER_REFERENCE, (reference: string, hex?: string, decimal?: string) =>
    (hex ? Number.parseInt(hex, 16) : Number(decimal)) >= 0xe0000 ? '' : reference,
  );
}

/**
 * Removes what a reader of the rendered Markdown cannot see, so that an agent reads no more than the person
 * who approved the text. Code keeps everything but invisible characters.
 */
export function visibleText(markdown: string): string {
  // Remove invisible characters last. Removing one earlier could turn hidden text into code, which is kept.
  return withoutEncodedTags(withoutInvisibleCharacters(visibleBlocks(markdown)));
}

/** Puts text in a fence that nothing in it can close. */
export function quotedAsData(text: string): string {
  const quoted = withoutInvisibleCharacters(text);
  const longest = (quoted.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${quoted}\n${fence}`;
}

/** A title is shown as plain text, so only characters can be hidden in it. */
export const visibleTitle = (title: string): string => withoutInvisibleCharacters(title).trim();

const botName = (login: string): string => login.toLowerCase().replace(/\[bot\]$/, '');

/** Whether the author may write to the repository, or is one of the bots that the user named. */
export async function isTrusted(
  forge: Pick<Forge, 'canWrite'>,
  author: Author | null,
  bots: readonly string[],
): Promise<boolean> {
  if (!author) return false;
  if (author.isBot) return bots.some((bot) => botName(bot) === botName(author.login));
  return forge.canWrite(author.login);
}
