// The reference pages are made from the code. `npm run docs` rewrites them; this test fails when they drift.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { createProgram } from '../client/cli/program.ts';
import { NAMED_TABLES, settingsSchema, VARIABLE_TABLES } from '../domain/config/settings.ts';
import { runEventSchema } from '../domain/reporting/events.ts';
import { packageFile } from '../workspace/files.ts';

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

function commandSections(command, path) {
  const inputs = [
    ...command.registeredArguments.map((argument) => [code(argument.name()), argument.description]),
    ...command.options.map((option) => [code(option.flags), option.description]),
  ];
  const usage = command.registeredArguments.map((argument) =>
    argument.required ? ` <${argument.name()}>` : ` [${argument.name()}]`,
  );
  const description = command
    .description()
    .replace(/^./, (first) => first.toUpperCase())
    .replace(/\.?$/, '.');
  const aliases = command.aliases().map((alias) => ` Also ${code(alias)}.`);
  const own = [
    `### ${code(path + usage.join(''))}`,
    description + aliases.join(''),
    inputs.length > 0 && table(['Input', 'Meaning'], inputs),
  ];
  return [
    own.filter(Boolean).join('\n\n'),
    ...command.commands.flatMap((sub) => commandSections(sub, `${path} ${sub.name()}`)),
  ];
}

test('the CLI reference matches the commands and events', async () => {
  const events = runEventSchema.options.map(({ shape: { event, ...fields }, description }) => [
    code(event.value),
    description,
    Object.keys(fields).map(code).join(', '),
  ]);
  await expectParts('docs/cli.md', {
    commands: commandSections(createProgram(), 'ralph').join('\n\n'),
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

test('the README lists every page', () => {
  const pages = readdirSync(packageFile('docs')).filter((page) => page.endsWith('.md'));

  expect(pages.filter((page) => !read('README.md').includes(`(docs/${page})`))).toEqual([]);
});
