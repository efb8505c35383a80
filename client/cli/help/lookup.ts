import type { Command, Help } from 'commander';
import { UserError } from '../../api/errors.ts';
import { listed, oneLine } from '../../api/format/index.ts';
import { manualTopics, readManualPage } from '../../api/installation.ts';
import { allCommands, commandAt, pathOf } from './commands.ts';
import { formatFullHelp, section } from './format.ts';
import { PAGES } from './pages.ts';

const MAX_SUGGESTIONS = 4;

function helperOf(program: Command): Help {
  const helper = program.createHelp();
  helper.prepareContext({ helpWidth: process.stdout.isTTY ? process.stdout.columns : undefined });
  return helper;
}

function topicList(program: Command): string {
  const helper = helperOf(program);
  return [
    ...Object.entries(PAGES).flatMap(([title, pages]) => section(helper, title, Object.entries(pages))),
    'Read a page with `ralph help TOPIC`.',
  ].join('\n\n');
}

/** Whether one added, dropped, changed or swapped letter turns one word into the other. */
function isTypoOf(typed: string, name: string): boolean {
  const withOneLess = (word: string): string[] => [
    word,
    ...[...word].map((_, at) => word.slice(0, at) + word.slice(at + 1)),
  ];
  return withOneLess(typed).some((shorter) => withOneLess(name).includes(shorter));
}

function unknownTopic(program: Command, asked: string): UserError {
  const names = [...new Set([...allCommands(program).map(pathOf), ...manualTopics()])];
  const similar = names.filter(
    (name) =>
      asked.length > 2 && (isTypoOf(asked, name) || name.startsWith(asked) || name.endsWith(` ${asked}`)),
  );
  const mentions = manualTopics()
    .map((topic) => ({ topic, count: readManualPage(topic).toLowerCase().split(asked).length - 1 }))
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count)
    .map(({ topic }) => topic);
  const asCommands = (found: string[]): string =>
    listed(found.slice(0, MAX_SUGGESTIONS).map((name) => `\`ralph help ${name}\``));
  const hint =
    similar.length > 0
      ? `Did you mean ${asCommands(similar)}? `
      : mentions.length > 0
        ? `These pages mention it: ${asCommands(mentions)}. `
        : '';
  const [first = ''] = asked.split(' ');
  return new UserError(
    `There is no command or topic "${oneLine(asked, 80)}".`,
    commandAt(program, first)
      ? `${hint}See \`ralph ${first} --help\`.`
      : `${hint}\`ralph help\` lists the commands, and \`ralph help topics\` the manual's pages.`,
  );
}

/** What `ralph help WORDS` prints. A name such as `agent` is both a command and a page, and gets both. */
export function helpOn(program: Command, words: readonly string[], { all = false } = {}): string {
  // A page's links name other pages by their files, such as `gates.md#the-test-guard`.
  const asked = words
    .join(' ')
    .trim()
    .toLowerCase()
    .replace(/^(?:ralph |docs\/)|\.md(?:#.*)?$/g, '');
  if (asked === '')
    return all ? formatFullHelp(program, helperOf(program)) : program.helpInformation().trimEnd();
  if (asked === 'topics') return topicList(program);
  const usage = commandAt(program, asked)?.helpInformation();
  const page = manualTopics().includes(asked) && readManualPage(asked);
  if (page) return [usage?.replace(/\nManual: .*\n$/, ''), page.trimEnd()].filter(Boolean).join('\n');
  if (usage) return usage.trimEnd();
  throw unknownTopic(program, asked);
}
