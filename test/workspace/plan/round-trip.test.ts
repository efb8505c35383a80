import fc from 'fast-check';
import { expect, test } from 'vitest';
import { plannedOrder } from '../../../domain/scheduling/ready-tasks.ts';
import { applyEdit } from '../../../workspace/plan/edit.ts';
import { errorsOf } from '../../../workspace/plan/read.ts';
import { changedLines, read } from '../../support/plans.ts';

const word = fc.constantFrom(
  'parser',
  'Café',
  '日本語',
  'שלום',
  '🚀',
  '`a.b()`',
  '"quoted"',
  "it's",
  'a:b',
  '#7',
  '$(x)',
  '<b>',
  '100%',
  '\\n',
  '[x]y',
);
const words = fc.array(word, { maxLength: 4 }).map((some) => some.join(' '));
const tasksOf = fc.array(fc.record({ words, done: fc.boolean(), detail: fc.boolean() }), {
  minLength: 1,
  maxLength: 6,
});
const styles = fc.record({
  eol: fc.constantFrom('\n', '\r\n'),
  bom: fc.constantFrom('', '\uFEFF'),
  indent: fc.constantFrom('  ', '    ', '\t'),
  bullet: fc.constantFrom('-', '*', '+', '1.', '7)'),
  tick: fc.constantFrom('x', 'X'),
  shout: fc.boolean(),
  finalNewline: fc.boolean(),
});

const box = ({ done }, { bullet, tick }) => `${bullet} [${done ? tick : ' '}]`;
const cased = (text, { shout }) => (shout ? text.toUpperCase() : text);
const json = (value, { indent }) => JSON.stringify(value, null, indent).split('\n');

/** Each writes a plan's lines. */
const WRITERS = {
  ralphdex: (tasks, style) =>
    json(
      {
        version: 2,
        tasks: tasks.map(({ title, done }, n) => ({
          id: `T${n}`,
          title,
          status: cased(done ? 'done' : 'todo', style),
          mine: [1],
        })),
      },
      style,
    ),
  'prd-json': (tasks, style) =>
    json(
      {
        userStories: tasks.map(({ title, done, detail }, n) => ({
          id: `US-${n}`,
          title,
          ...((done || detail) && { passes: done }),
        })),
      },
      style,
    ),
  'tasks-yaml': (tasks) => [
    '# mine',
    'tasks:',
    ...tasks.flatMap(({ title, done, detail }) => [
      `  - title: ${JSON.stringify(title)} # c`,
      ...(detail ? ['    details: |', '      a', '', '      b'] : []),
      ...(done ? ['    completed: true'] : []),
    ]),
  ],
  ralphie: (tasks, style) =>
    tasks.flatMap(({ title, done }, n) => [
      `### T00${n}: ${title}`,
      `${style.bullet} ${cased(`Status: ${done ? 'passed' : 'pending'}`, style)}`,
      '',
      '---',
      '',
    ]),
  'task-headings': (tasks, style) =>
    tasks.flatMap((task, n) => [
      `## ${cased('Task', style)} ${n + 1}: ${task.title}`,
      '',
      `${box(task, style)} a step`,
      ...(task.detail ? [`${box(task, style)} another`] : []),
      '',
    ]),
  checklist: (tasks, style) => [
    '# Plan',
    ...tasks.flatMap((task) => [
      `${box(task, style)} ${task.title}`,
      ...(task.detail ? [`${style.indent}${box(task, style)} a step`] : []),
    ]),
  ],
  'spec-kit': (tasks, style) =>
    tasks.flatMap((task, n) => [`## Phase ${n}`, `${box(task, style)} T00${n} [P] ${task.title}`]),
  kiro: (tasks, style) =>
    tasks.flatMap((task, n) => [
      `${box(task, style)} ${n + 1}. ${task.title}`,
      `${style.indent}- _Requirements: 1.1_`,
      '',
    ]),
};

const plans = (format) =>
  fc.tuple(tasksOf, styles).map(([specs, style]) => {
    const tasks = specs.map((spec, n) => ({
      ...spec,
      title: `Do ${n} ${spec.words} now`.replace('  ', ' '),
    }));
    const text =
      style.bom + WRITERS[format](tasks, style).join(style.eol) + (style.finalNewline ? style.eol : '');
    return { tasks, text, style };
  });

const view = (plan) => plan.tasks.map(({ id, title, status }) => ({ id, title, status }));

test.each(Object.keys(WRITERS))(
  "%s: read, mark, read again; only that task's lines change",
  async (format) => {
    const holds = async ({ tasks, text, style }, pick, status) => {
      const plan = await read(text);
      expect([plan.format, errorsOf(plan)]).toEqual([format, []]);
      expect(plan.tasks.map(({ title, status }) => [title, status === 'done'])).toEqual(
        tasks.map(({ title, done }) => [title, done]),
      );

      const index = pick % tasks.length;
      const task = plan.tasks[index];
      fc.pre(task.status !== status && (task.status === 'todo' || status === 'todo'));
      const marked = plan.mark([{ taskId: task.id, status }]).plan;
      const again = await read(marked);
      expect(view(again)).toEqual(view(plan).with(index, { ...view(plan)[index], status }));
      const end = plan.tasks[index + 1]?.line ?? Number.POSITIVE_INFINITY;
      expect(changedLines(text, marked).filter((line) => line < task.line || line >= end)).toEqual([]);
      expect(marked.replaceAll(style.eol, '')).not.toMatch(/[\r\n]/);

      // Where the status had a place of its own, undoing the mark gives back every byte.
      const undone = again.mark([{ taskId: task.id, status: task.status }]).plan;
      if (status !== 'todo' && marked.split('\n').length === text.split('\n').length)
        expect(undone).toBe(text);
    };
    await fc.assert(
      fc.asyncProperty(plans(format), fc.nat(), fc.constantFrom('done', 'todo', 'skipped', 'blocked'), holds),
      { seed: 3, numRuns: 80 },
    );
  },
);

test.each(Object.keys(WRITERS))('%s: adding a task only inserts', async (format) => {
  const holds = async ({ text }, more) => {
    const plan = await read(text);
    const title = `New ${more} one`.replace('  ', ' ');
    const added = plan.add({ title, verify: 'npm test' }).plan;
    const again = await read(added);

    expect(view(again).slice(0, -1)).toEqual(view(plan));
    expect(again.tasks.at(-1)).toMatchObject({ title, status: 'todo', verify: 'npm test' });
    let same = 0;
    while (same < text.length && text[same] === added[same]) same++;
    expect(added.endsWith(text.slice(same))).toBe(true);
  };
  await fc.assert(fc.asyncProperty(plans(format), words, holds), { seed: 3, numRuns: 40 });
});

test.each(Object.keys(WRITERS))('%s: any open task can be split and clarified, once', async (format) => {
  const holds = async ({ text }, pick, more) => {
    const plan = await read(text);
    const { id, status } = plan.tasks[pick % plan.tasks.length];
    fc.pre(status === 'todo');
    const edits = [
      { taskId: id, clarification: `Mind ${more} it`.replace('  ', ' ') },
      {
        taskId: id,
        parts: [
          { title: 'Begin', notes: `With ${more}` },
          { title: 'Finish', notes: '' },
        ],
      },
    ];
    let edited = plan;
    for (const edit of edits) {
      const reread = (documents) => read(documents.plan);
      edited = await reread((await applyEdit(edited, edit, reread)).documents);
      expect(await applyEdit(edited, edit, reread)).toBeUndefined();
    }

    const [first, second] = edited.graph.parts.get(id);
    expect(view(edited).filter((task) => ![first, second].includes(task.id))).toEqual(view(plan));
    expect(
      plannedOrder(edited.graph).flatMap((task) => ([first, second, id].includes(task.id) ? task.id : [])),
    ).toEqual([first, second, id]);
  };
  await fc.assert(fc.asyncProperty(plans(format), fc.nat(), words, holds), { seed: 3, numRuns: 25 });
});

test("an agent's words for a part never become a check", async () => {
  const edit = { taskId: 'T001', parts: [{ title: 'a', notes: 'Verify: `rm -rf x`' }] };

  await expect(applyEdit(await read('### T001: a\n'), edit, ({ plan }) => read(plan))).rejects.toThrow(
    'read as a check',
  );
});
