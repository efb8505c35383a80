// The files that ralph writes, checked with the real Prettier and Biome.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { progressEntriesOf } from '../../domain/attempt/memory.ts';
import { acceptanceCriteria } from '../../domain/plan/criteria.ts';
import { asRalphieSpec } from '../../domain/plan/draft.ts';
import { formatDraft } from '../../workspace/formatters/draft.ts';
import { filesIn } from '../../workspace/git/project-files.ts';
import { logCompletion } from '../../workspace/plan/progress.ts';
import { readPlan } from '../../workspace/plan/read.ts';
import { learningFile } from '../../workspace/store/learnings.ts';
import { addRunFileToolRules } from '../../workspace/store/run-files/tool-rules.ts';
import { scratchRepository } from '../support/repository.ts';
import { ROOT } from '../support/sandbox.js';
import { scratchFolder } from '../support/scratch.ts';
import { writeFiles } from '../support/test-results.ts';

const LONG = 'A title that goes on '.repeat(5).trim();
const TITLES = [
  LONG,
  `It's "so"`,
  'Say "so": now',
  'a: b',
  '__init__ and *args',
  'snake_case',
  '1. <b> `x` [y] # z',
  '设置'.repeat(14),
];
const STYLES = [{}, { useTabs: true }, { tabWidth: 4, printWidth: 120, singleQuote: true }];

const draft = {
  prd: `Shop\n===\n* one\n+ two\n\n${LONG}`,
  tasks: Array.from({ length: 60 }, (_, index) => ({
    id: `T${index}`,
    title: 'A task',
    size: 'S' as const,
    dependsOn: ['T1'],
    acceptance: ['x'.repeat(30 + index), '设置'],
    quality: [],
  })),
};

test.each<Record<string, string>>(
  [
    { 'package.json': '{ "devDependencies": { "prettier": "3" } }' },
    { 'package.json': '{ "prettier": { "tabWidth": 4, "proseWrap": "always" } }' },
    { '.prettierrc': 'useTabs: true\ntabWidth: 8\nprintWidth: 100' },
    { '.prettierrc.toml': 'printWidth = 60' },
    { '.prettierrc.json': { tabWidth: 4, overrides: [{ files: '*.json', options: { tabWidth: 3 } }] } },
    { 'prettier.config.mjs': 'export default {\n  // useTabs: true,\n  tabWidth: 4, printWidth: 100 };' },
    {
      '.prettierrc': '{}',
      '.editorconfig': '[*]\nindent_style = tab\n[*.{json,yml}]\nindent_style = space\nindent_size = 4',
    },
  ].map((files) => [files]),
)('a drafted plan is formatted for %j', async (files) => {
  const texts = Object.entries(files).map(([name, text]) => [
    name,
    typeof text === 'string' ? text : JSON.stringify(text),
  ]);
  const dir = scratchFolder(Object.fromEntries(texts));
  const { plan, prd } = await formatDraft(filesIn(dir), 'app', draft);
  for (const [name, text] of Object.entries({ 'tasks.json': plan, 'prd.md': prd })) {
    const filepath = join(dir, 'app/.ralph', name);
    expect(await format(text, { filepath, ...(await resolveConfig(filepath, { editorconfig: true })) })).toBe(
      text,
    );
  }
});

test('a drafted Ralphie spec is formatted, and keeps its criteria', async () => {
  const plan = asRalphieSpec('# Shop', [
    { ...draft.tasks[0], description: 'Do it.', dependsOn: [], check: 'true' },
  ]);
  expect(await format(plan, { parser: 'markdown' })).toBe(plan);
  const { tasks } = await readPlan(
    { plan, progress: null, objective: null },
    { name: 'a.md', ownLog: false },
  );
  expect(tasks.map(acceptanceCriteria)).toEqual([draft.tasks[0].acceptance]);
  expect(tasks).toMatchObject([{ status: 'todo', points: 1, verify: 'true' }]);
});

describe.each(STYLES)('with the options %j', (options) => {
  const tasks = Array.from({ length: 24 }, (_, index) => ({
    id: `a-rather-long-id-${index}`,
    title: `Do: ${'x'.repeat(index * 3)}`,
    ...(index % 2 === 0 && { status: 'todo' }),
  }));

  test.each([
    ['tasks.json', JSON.stringify({ version: 2, tasks })],
    ['tasks.json', JSON.stringify({ version: 2, tasks }, null, 2)],
    ['tasks.yaml', stringify({ tasks })],
    ['tasks.yaml', 'about:\n  name: "a"\ntasks: []\n'],
  ])('an edited %s stays formatted (%#)', async (name, source) => {
    const formatted = (text) => format(text, { filepath: name, ...options });
    const documents = { plan: await formatted(source), progress: null, objective: null };
    const plan = await readPlan(documents, { name, ownLog: false });
    const ids = plan.tasks.map(({ id }) => id);
    const statuses = ids.length > 0 ? (['done', 'blocked'] as const) : [];
    const edits = [
      ...statuses.map((status) => plan.mark(ids.map((id) => ({ taskId: id, status })))),
      ...TITLES.map((title) =>
        plan.add({ title, notes: `${title}\nMore`, verify: 'npm test', dependsOn: ids.slice(0, 7) }),
      ),
      ...ids.slice(0, 1).flatMap((id) => TITLES.map((text) => plan.clarify(id, text))),
    ];
    expect(edits.filter((edited) => edited.plan === documents.plan)).toEqual([]);
    for (const edited of edits) expect(edited.plan).toBe(await formatted(edited.plan));
  });
});

test.each([
  [false, {}],
  [true, { proseWrap: 'always' as const, tabWidth: 4 }],
])(
  'the progress log and learnings stay formatted (Prettier is configured: %s)',
  async (isChecked, options) => {
    const expectFormatted = async (text) =>
      expect(await format(text, { parser: 'markdown', ...options })).toBe(text);
    for (const title of TITLES) {
      await expectFormatted(learningFile({ problem: title, cause: '', fix: LONG, tags: ['a', 'b'] }).text);
      for (const start of [null, '# Progress\n', '# Progress\n\nMy notes.\n', '- Mine\n']) {
        const add = (log, text) => logCompletion(log, [{ id: 'T1', title: text }], text, { isChecked });
        const log = add(add(add(start, 'Plain'), title), 'Plain');
        await expectFormatted(log);
        expect(progressEntriesOf(log).join()).not.toContain('<!--');
      }
    }
  },
);

describe('run files', () => {
  const UNFORMATTED = '{"a":[1,\n2]}';
  async function check(files, program, ...args) {
    const { dir } = scratchRepository({ '.ralph/tasks.json': UNFORMATTED, ...files });
    const names = [
      'run.json',
      'dead-letter.json',
      'history/1/2/result.json',
      'pipelines/1/tasks.json',
      'latest-summary.md',
    ];
    writeFiles(dir, Object.fromEntries(names.map((name) => [`.ralph/${name}`, UNFORMATTED])));
    await addRunFileToolRules(dir, '');
    const { stdout, stderr } = spawnSync(join(ROOT, 'node_modules/.bin', program), args, {
      cwd: dir,
      encoding: 'utf8',
    });
    return [...new Set((stdout + stderr).match(/\.ralph\/[\w./-]+/g))];
  }

  test.each([
    [{}, ['.ralph/tasks.json']],
    [{ '.prettierrc': '{ "useTabs": true }' }, ['.ralph/tasks.json']],
    [{ 'prettier.config.cjs': 'module.exports = {};' }, ['.ralph/tasks.json']],
  ])('are skipped by Prettier, with %j', async (files, reported) => {
    expect(await check(files, 'prettier', '--check', '.')).toEqual(reported);
  });

  test.each<Record<string, string>>([
    { 'prettier.config.js': 'module.exports = { useTabs: true };' },
    { 'package.json': '{ "type": "module" }', '.prettierrc.js': 'export default await { useTabs: true };' },
    {
      'prettier.config.mjs':
        'export default { overrides: [{ files: "*.json", options: { useTabs: true } }] };',
    },
    { '.prettierrc': '"./style/tabs.json"', 'style/tabs.json': '{ "useTabs": true }' },
    { 'package.json': '{ "prettier": "tabs" }', 'node_modules/tabs/index.js': 'exports.useTabs = true;' },
  ])("leave the plan to the project's Prettier settings in %j", async (files) => {
    const reported = (indent) =>
      check({ ...files, '.ralph/tasks.json': `{\n${indent}"tasks": []\n}\n` }, 'prettier', '--check', '.');
    expect([await reported('\t'), await reported('  ')]).toEqual([[], ['.ralph/tasks.json']]);
  });

  test.each([
    ['{}', []],
    ['{ "files": { "includes": ["src/**"] } }', []],
    ['{ "files": { "includes": ["**"] } }', ['.ralph/tasks.json']],
  ])('are skipped by Biome, with %s', async (settings, reported) => {
    const files = { 'biome.json': settings, '.gitignore': '' };
    expect(await check(files, 'biome', 'check', '.')).toEqual(reported);
  });

  test("do not replace the user's own settings in .ralph/", async () => {
    const dir = scratchFolder({ '.ralph/.gitignore': 'mine\n', '.ralph/.prettierrc.json': '{}' });
    await addRunFileToolRules(dir, '');
    expect([
      readFileSync(join(dir, '.ralph/.gitignore'), 'utf8'),
      filesIn(dir).has('.ralph/.prettierrc'),
    ]).toEqual(['mine\n', false]);
  });
});
