// Keeps the manual in line with the code. `npm run docs` rewrites the parts that are made from the code.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { allCommands, commandAt, pathOf } from '../client/cli/help/commands.ts';
import { PAGES } from '../client/cli/help/pages.ts';
import { createProgram } from '../client/cli/program.ts';
import { NAMED_TABLES, settingsSchema, VARIABLE_TABLES } from '../domain/config/settings.ts';
import { runEventSchema } from '../domain/reporting/events.ts';
import { packageFile } from '../workspace/files.ts';
import { errorsOf } from '../workspace/plan/read.ts';
import { read as readPlan } from './support/plans.ts';

const program = createProgram();
const read = (path) => readFileSync(packageFile(path), 'utf8');
const code = (text) => `\`${text}\``;
const row = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
const table = (head, rows) => [row(head), `|${'---|'.repeat(head.length)}`, ...rows.map(row)].join('\n');

/** Compares a page with itself after each named part between its markers has been made afresh. */
function expectParts(page, parts) {
  let text = read(page);
  for (const [name, body] of Object.entries(parts)) {
    const marked = new RegExp(`(<!-- made from the code: ${name} -->)[\\s\\S]*?(<!-- end -->)`);
    expect(text).toMatch(marked);
    text = text.replace(marked, (_, start, end) => `${start}\n${body}\n${end}`);
  }
  return expect(text).toMatchFileSnapshot(packageFile(page));
}

const visibleOptions = (command) => command.options.filter(({ hidden }) => !hidden);
const isSameOption = (one, other) => one.flags === other.flags && one.description === other.description;

/** Separates a command's own options from those that it shares with `ralph run`, which a sentence names. */
function withoutRunOptions(command) {
  const options = visibleOptions(command);
  const ofRun = visibleOptions(commandAt(program, 'run'));
  const shared = ofRun.filter((one) => options.some((other) => isSameOption(one, other)));
  if (pathOf(command) === 'run' || shared.length < 3) return { options };
  const missing = ofRun.filter((one) => !options.some(({ long }) => long === one.long));
  const names = (list) => list.map(({ long }) => code(long)).join(', ');
  const run = '[`ralph run`](#ralph-run-plan)';
  return {
    options: options.filter((one) => !shared.some((other) => isSameOption(one, other))),
    sentence:
      shared.length > missing.length
        ? `It takes the options of ${run}, except ${names(missing)}.`
        : `It takes these options of ${run}: ${names(shared)}.`,
  };
}

function commandSection(command) {
  const { options, sentence } = withoutRunOptions(command);
  const inputs = [
    ...command.registeredArguments.map((argument) => [code(argument.name()), argument.description]),
    ...options.map((option) => [code(option.flags), option.description]),
  ];
  const usage = command.registeredArguments.map((argument) =>
    argument.required ? `<${argument.name()}>` : `[${argument.name()}]`,
  );
  const description = command
    .description()
    .replace(/^./, (first) => first.toUpperCase())
    .replace(/\.?$/, '.');
  const aliases = command.aliases().map((alias) => ` Also ${code(alias)}.`);
  return [
    `### ${code(['ralph', pathOf(command), ...usage].filter(Boolean).join(' '))}`,
    description + aliases.join(''),
    inputs.length > 0 && table(['Input', 'Meaning'], inputs),
    sentence,
  ]
    .filter(Boolean)
    .join('\n\n');
}

test('the CLI reference matches the commands and events', async () => {
  const events = runEventSchema.options.map(({ shape: { event, ...fields }, description }) => [
    code(event.value),
    description,
    Object.keys(fields).map(code).join(', '),
  ]);
  await expectParts('docs/cli.md', {
    commands: [program, ...allCommands(program)].map(commandSection).join('\n\n'),
    events: table(['Event', 'Meaning', 'Fields'], events),
  });
});

test('the settings reference and JSON Schema match the settings', async () => {
  const fallback = (schema) =>
    schema.parse(undefined) === undefined ? '' : code(JSON.stringify(schema.parse(undefined)));
  const sections = Object.entries(VARIABLE_TABLES).map(([name, { shape, variable }]) => {
    const rows = Object.entries(shape).map(([key, schema]) => [
      code(key),
      fallback(schema),
      code(variable(key)),
      schema.description,
    ]);
    return `## [${name}]\n\n${table(['Key', 'Default', 'Variable', 'Meaning'], rows)}`;
  });
  const named = Object.entries(NAMED_TABLES).map(
    ([name, shape]) =>
      `## [${name}]\n\n${table(
        ['Key', 'Meaning'],
        Object.entries(shape).map(([key, schema]) => [code(key), schema.description]),
      )}`,
  );
  await expectParts('docs/settings.md', { keys: [...sections, ...named].join('\n\n') });

  const schema = z.toJSONSchema(settingsSchema, { io: 'input', target: 'draft-7' });
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot(
    packageFile('docs/settings.schema.json'),
  );
});

const manual = readdirSync(packageFile('docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const documents = ['README.md', 'CHANGELOG.md', ...manual];

test('the README lists every page', async () => {
  const listed = Object.values(PAGES).flatMap((pages) => Object.keys(pages).map((name) => `docs/${name}.md`));
  expect(listed.sort()).toEqual(manual.toSorted());

  const link = (name) => `[${name}](docs/${name}.md)`;
  const rows = Object.entries(PAGES).flatMap(([title, pages]) =>
    Object.entries(pages).map(([name, about], index) => [index ? '' : `**${title}**`, link(name), about]),
  );
  await expectParts('README.md', { pages: table(['To', 'Read', 'Which covers'], rows) });
});

test('every link leads to a file, and to a heading in it', () => {
  const prose = (path) => read(path).replace(/^```.*?^```/gms, '');
  const anchorsOf = (path) =>
    [...prose(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = documents.flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      const works = existsSync(packageFile(target)) && (!anchor || anchorsOf(target).includes(anchor));
      return works ? [] : `${page}: ${link}`;
    }),
  );

  expect(broken).toEqual([]);
});

test('every `ralph` command that a page shows exists, and has its options', () => {
  const isKnown = (line) => {
    const words = line.replace(/"[^"]*"|'[^']*'| +[#|].*/g, '').split(/ +/);
    let command = program;
    while (command.commands.length > 0 && /^[a-z]/.test(words[0] ?? '')) {
      command = commandAt(program, `${pathOf(command)} ${words[0]}`.trim());
      if (!command) return false;
      words.shift();
    }
    const flags = [...program.options, ...command.options].flatMap(({ long, short }) => [long, short]);
    // `ralph --deepseek` is short for `ralph agent --deepseek`.
    flags.push('--help', command === program && '--deepseek');
    return words.every((word) => !/^--?\w/.test(word) || flags.includes(word));
  };
  const shown = documents.flatMap((page) => {
    const scripts = [...read(page).matchAll(/^```sh\n(.*?)^```/gms)].map(([, script]) => script).join('');
    return [...read(page).matchAll(/`ralph ([^`\n]+)`/g), ...scripts.matchAll(/^ralph (.+)/gm)];
  });

  expect(shown.length).toBeGreaterThan(100);
  expect(shown.map(([, line]) => line).filter((line) => !isKnown(line))).toEqual([]);
});

test('every example of settings is valid', () => {
  const examples = documents.flatMap((page) => [...read(page).matchAll(/^```toml\n(.*?)^```/gms)]);

  expect(examples.length).toBeGreaterThan(10);
  for (const [, text] of examples)
    expect(settingsSchema.safeParse(parseToml(text)).error, text).toBeUndefined();
});

test('every example of a plan is valid', async () => {
  const examples = [...read('docs/plans.md').matchAll(/^```(?:markdown|json)\n(.*?)^```/gms)];

  expect(examples.length).toBeGreaterThan(3);
  for (const [, text] of examples) expect(errorsOf(await readPlan(text)), text).toEqual([]);
});
