import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { candidates } from '../../client/cli/completion.ts';
import { allCommands, commandAt, pathOf } from '../../client/cli/help/commands.ts';
import { EXAMPLES, FEATURED, GROUPS } from '../../client/cli/help/contents.ts';
import { helpOn } from '../../client/cli/help/lookup.ts';
import { withImpliedShow } from '../../client/cli/implied-show.ts';
import { createProgram } from '../../client/cli/program.ts';
import { packageFile } from '../../workspace/files.ts';

const program = createProgram();
const help = (words) => helpOn(program, words.split(' '));
const grouped = [...Object.values(FEATURED).flatMap(Object.keys), ...Object.values(GROUPS).flat()];

function refusalOf(words) {
  try {
    return help(words);
  } catch ({ message, next }) {
    return `${message} ${next}`;
  }
}

test.each([
  ['evidence T3 --diff', 'evidence show T3 --diff'],
  ['--cwd task dead-letter T3', '--cwd task dead-letter show T3'],
  ['task lsit', 'task lsit'],
  ['task skip T3', 'task skip T3'],
  ['requeue T3', 'requeue T3'],
])('`%s` means `%s`', (typed, meant) => {
  expect(withImpliedShow(program, typed.split(' ')).join(' ')).toBe(meant);
});

test('every command is in exactly one group', () => {
  const names = program.commands.map((command) => command.name());

  expect(grouped.filter((path) => names.includes(path)).sort()).toEqual(names.sort());
  expect(grouped.filter((path) => !commandAt(program, path))).toEqual([]);
});

test('the overview is short, and starts with what a new user needs', () => {
  const lines = program.helpInformation().split('\n');
  const start = lines.indexOf('Start here:') + 1;

  expect(lines.slice(start, start + 5).map((line) => line.trim().split(' ')[0])).toEqual([
    'init',
    'doctor',
    'validate',
    'run',
    'status',
  ]);
  expect(lines.length).toBeLessThan(45);
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
});

test('--all explains every command and subcommand', () => {
  const all = helpOn(program, [], { all: true });

  expect(
    allCommands(program)
      .map(pathOf)
      .filter((path) => !all.includes(`\n  ${path}  `)),
  ).toEqual([]);
  expect(all).toContain('--workspace <dir>');
});

test('every example is accepted by its command, and is in its help', async () => {
  for (const [path, examples] of Object.entries(EXAMPLES)) {
    for (const [example] of examples) {
      const parser = createProgram();
      const reached = [];
      for (const command of allCommands(parser)) command.action(() => void reached.push(pathOf(command)));
      const words = example.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', ''));
      await parser.parseAsync(words, { from: 'user' });

      expect(reached[0], example).toMatch(new RegExp(`^${path}`));
      expect(help(path)).toContain(`ralph ${example}`);
    }
  }
});

test('every page of the manual is a topic, also if a command has its name', () => {
  for (const file of readdirSync(packageFile('docs')).filter((name) => name.endsWith('.md'))) {
    const topic = file.replace('.md', '');
    expect(help(topic)).toContain(readFileSync(packageFile(`docs/${file}`), 'utf8').trimEnd());
    expect(help('topics')).toContain(`\n  ${topic} `);
  }
  expect(help('pipeline')).toMatch(/^Usage: ralph pipeline/);
  expect(help('docs/Gates.md#the-test-guard')).toBe(help('gates'));
});

test('every `ralph help` that a message or a page advises exists', () => {
  const found = execFileSync('git', ['grep', '-ohE', 'ralph help [a-z][a-z -]*\\\\?`', '--', ':!test'], {
    cwd: packageFile('.'),
    encoding: 'utf8',
  });

  for (const [, words] of found.matchAll(/ralph help ([a-z -]+)/g)) expect(() => help(words)).not.toThrow();
});

test('a subcommand has its own help', () => {
  expect(help('task add')).toMatch(/^Usage: ralph task add[\s\S]*--depends-on[\s\S]*Examples:/);
});

test.each([
  ['sandobx', 'Did you mean `ralph help sandbox`?'],
  ['add', '`ralph help task add`'],
  ['bubblewrap', 'These pages mention it: `ralph help sandbox`'],
  ['task frobnicate', 'See `ralph task --help`.'],
  ['../README', 'There is no command or topic'],
])('the unknown topic "%s" is refused with a way on', (words, advice) => {
  expect(() => help(words)).toThrow();
  expect(refusalOf(words)).toContain(advice);
});

test('the shell completes topics and subcommands', async () => {
  expect(await candidates(program, ['help', 'pl'])).toEqual(['plan-formats', 'plans']);
  expect(await candidates(program, ['help', 'task', 'ad'])).toEqual(['add']);
});
