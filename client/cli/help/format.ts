import { type Command, Help } from 'commander';
import { manualTopics } from '../../api/installation.ts';
import { commandAt, pathOf } from './commands.ts';
import { EXAMPLES, FEATURED, GROUPS } from './contents.ts';

type Row = readonly [term: string, text: string];

/** Two columns, of which the second wraps to the terminal's width. */
export function section(helper: Help, title: string, rows: readonly Row[]): string[] {
  const width = Math.max(...rows.map(([term]) => term.length));
  const lines = rows.map(([term, text]) => helper.formatItem(term, width, text, helper));
  return rows.length > 0 ? [[`${title}:`, ...lines].join('\n')] : [];
}

const examples = (helper: Help, path: string): string[] =>
  section(
    helper,
    'Examples',
    (EXAMPLES[path] ?? []).map(([command, effect]) => [`ralph ${command}`, effect]),
  );

const heading = (helper: Help, program: Command): string[] => [
  'Usage: ralph [options] <command>',
  helper.boxWrap(program.description(), helper.helpWidth ?? 80),
];

const commonOptions = (helper: Help, program: Command): string =>
  helper.boxWrap(
    `Options of every command: ${program.options.map(({ long }) => long).join(', ')}`,
    helper.helpWidth ?? 80,
  );

/** `ralph --help`, which fits on one screen. */
function overview(program: Command, helper: Help): string[] {
  const [first = [], ...later] = Object.entries(FEATURED).map(([title, summaries]) =>
    section(helper, title, Object.entries(summaries)),
  );
  return [
    ...heading(helper, program),
    ...first,
    ...examples(helper, ''),
    ...later.flat(),
    ...section(
      helper,
      'More commands',
      Object.entries(GROUPS).map(([title, paths]) => [title, paths.join(', ')]),
    ),
    ...section(helper, 'More help', [
      ['ralph help COMMAND', 'its options, with examples'],
      ['ralph help --all', 'what every command does, and options such as --json'],
      ['ralph help topics', 'the pages of the manual'],
    ]),
  ];
}

/** `ralph help --all`. */
export function formatFullHelp(program: Command, helper: Help): string {
  const featured = Object.entries(FEATURED).map(
    ([title, summaries]) => [title, Object.keys(summaries)] as const,
  );
  const rowsOf = (path: string): Row[] => {
    const command = commandAt(program, path);
    return command ? [command, ...command.commands].map((one) => [pathOf(one), one.description()]) : [];
  };
  return [
    ...heading(helper, program),
    ...[...featured, ...Object.entries(GROUPS)].flatMap(([title, paths]) =>
      section(helper, title, paths.flatMap(rowsOf)),
    ),
    ...section(
      helper,
      'Options of every command',
      program.options.map(({ flags, description }) => [flags, description]),
    ),
  ].join('\n\n');
}

function commandHelp(command: Command, helper: Help): string[] {
  let program = command;
  while (program.parent) program = program.parent;
  const path = pathOf(command);
  const [topic = ''] = path.split(' ');
  return [
    Help.prototype.formatHelp.call(helper, command, helper).trimEnd(),
    ...examples(helper, path),
    commonOptions(helper, program),
    ...(manualTopics().includes(topic) ? [`Manual: ralph help ${topic}`] : []),
  ];
}

/** Commander's hook for the help of `ralph` and of each command. */
export function formatHelp(command: Command, helper: Help): string {
  return `${(command.parent ? commandHelp : overview)(command, helper).join('\n\n')}\n`;
}
