import MarkdownIt from 'markdown-it';
import { describe, expect, test } from 'vitest';
import type { Comment } from '../../../domain/forge/forge.ts';
import { issueObjective } from '../../../domain/forge/issue-objective.ts';
import { isTrusted, quotedAsData, visibleText } from '../../../domain/forge/trust.ts';

const asTags = (text: string): string =>
  String.fromCodePoint(...[...text].map((letter) => 0xe0000 + letter.charCodeAt(0)));

describe('visibleText', () => {
  test.each([
    'shown <!-- SECRET --> too',
    'shown\n\n<!--\n\nSECRET\n\n```\nSECRET\n```\n-->',
    'shown\n\n<!-- never closed\n\nSECRET',
    'shown\n\n<div>\n<!--\n\n```\nSECRET\n```',
    'shown\n\n<div title="\n\nSECRET\n\n<div>">',
    'shown\n\n[//]: # (SECRET)',
    'shown\n\n> [note]: <>\n> "SECRET"',
    '[shown][1]\n\n[1]: https://example.com "SECRET"',
    'shown\n\n[^1]: SECRET and more',
    'shown\n\n[^1]: a\nSECRET\n\n    SECRET\n\n    - SECRET',
    '[^1]: a SECRET\n[^2]: SECRET\n\nshown `[^1]` ![[^2]](a.png)',
    '[shown][a  SECRET]\n\n[A SECRET]: https://example.com',
    'shown ![a [b] SECRET](a.png)',
    'shown ![SECRET][1]\n\n[1]: a.png',
    '[shown](https://example.com/a_(b) "SECRET")',
    '[shown](<a SECRET>)',
    'shown <img alt="a > SECRET" src="a.png">',
    '> shown <a\n> title="SECRET">',
    'shown <span hidden>a <span>b</span> SECRET</span>',
    '<div style="display: none">\n\nSECRET\n\n    SECRET\n\n</div>\n\nshown',
    'shown <?SECRET?> <![CDATA[SECRET]]> <!SECRET> <SECRET>',
    '```js SECRET\nshown\n```',
    '| shown |\n|---|\n| a | SECRET |',
    'shown \\`<!-- SECRET -->`',
    'shown `\n\n<!-- SECRET -->\n\n`',
    '- ```\n  shown\n<!-- SECRET -->\n```',
    '\u200b```\nshown <!-- SECRET -->\n```',
    '<div>\n`<!-- SECRET -->` shown\n</div>',
  ])('hides what a page hides in %j', (markdown) => {
    expect(visibleText(markdown)).not.toContain('SECRET');
    expect(visibleText(markdown)).toContain('shown');
  });

  test.each([
    '# Title\n\nText, a < b > c.\n\n- one\n  - two\n\n1. [x] three\n\n> quoted\n> twice\n\n---\n\nOther\n===',
    'Use `<!-- this -->` and ``a ` <b hidden>``.',
    '```html\n<!-- kept -->\n\n[//]: # (kept)\n![kept](a "kept")\n```',
    '- item\n\n  ~~~\n  <!-- kept -->\n  ~~~\n\ntext\n\n    <!-- kept -->',
    'See [this](https://example.com), <https://example.com> and [that][1].\n\n[1]: https://example.com',
    'A note[^1], and [a][b c][^2].\n\n[^1]: It is shown.\n[^2]: So\n\n    is this.\n\nThe end.',
    '| a | b |\n|---|---|\n| `<i>` | d \\| e |',
    '👩‍💻 ❤️ می‌خواهم',
  ])('keeps %j', (markdown) => expect(visibleText(markdown)).toBe(markdown));

  test('removes invisible characters, in code too', () => {
    expect(visibleText(`a\u200b\u202e${asTags('hi')}&#xE0041;b \`c${asTags('hi')}\``)).toBe('ab `c`');
  });

  test('keeps the text of a section that a reader can open', () => {
    expect(visibleText('<details><summary>Log</summary>\n\n- a <!-- b -->\n\n</details>')).toBe(
      'Log \n\n- a\n',
    );
  });

  // A quadratic scan of these takes minutes.
  test.each([
    '<!--',
    '<a b="',
    '<a ',
    '![',
    '[a](',
    '[a]( ',
    '[a](b (',
    '` ``',
    '[a]: b\n',
    '> ',
    ' ',
    '<?',
    '[^1]: a\n',
    '[^1]: a b\n',
    '[a][',
    '\\[',
    '\n',
  ])(
    'reads 250,000 characters of %j',
    (piece) => {
      for (const start of ['shown ', 'shown\n\n', 'shown\n<div>', 'shown [a]('])
        expect(visibleText(`${start + piece.repeat(250_000 / piece.length)}.`)).toContain('shown');
    },
    20_000,
  );
});

test.each(['plain', '```\nout\n```', '`````', '``\u200b`\nout', '~~~'])(
  '%j stays inside its quotation',
  (text) => {
    const blocks = new MarkdownIt().parse(`${quotedAsData(text)}\nafter`, {});
    expect(blocks.map(({ type }) => type)).toEqual(['fence', 'paragraph_open', 'inline', 'paragraph_close']);
  },
);

test('only writers and named bots are trusted', async () => {
  const forge = { canWrite: async (login: string) => login === 'writer' };
  const trusted = (login: string, isBot: boolean) => isTrusted(forge, { login, isBot }, ['Linter']);
  expect(await trusted('writer', false)).toBe(true);
  expect(await trusted('linter[bot]', true)).toBe(true);
  expect(await trusted('linter', false)).toBe(false);
  expect(await trusted('other[bot]', true)).toBe(false);
  expect(await isTrusted(forge, null, [])).toBe(false);
});

describe('issueObjective', () => {
  const issue = { number: 7, title: 'Add <b>\u200b', body: 'Do it.<!-- hidden -->' };
  const comment = (body: string): Comment => ({
    key: 'conversation-1',
    kind: 'conversation',
    id: 1,
    author: { login: 'writer', isBot: false },
    body,
    createdAt: 0,
    url: '',
  });

  test("has the visible text and the comments, but not ralph's own", () => {
    const comments = ['<!-- ralph:progress -->\nWorking', '<!-- only hidden -->', 'Use tabs.'].map(comment);
    expect(issueObjective(issue, comments)).toBe(
      'Add <b>\n\nDo it.\n\nComments on the issue, oldest first.\n\nwriter wrote:\n\n```text\nUse tabs.\n```',
    );
  });

  test('keeps the newest comments of a long discussion', () => {
    const text = issueObjective(
      issue,
      ['a', 'b', 'c'].map((letter) => comment(letter.repeat(30_000))),
    );
    expect(text).toContain('Older comments are left out: 1.');
    expect([text.includes('aaa'), text.includes('bbb'), text.includes('ccc')]).toEqual([false, true, true]);
  });
});
