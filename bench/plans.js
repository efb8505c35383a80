import { compare, ratioRow, succeeded, timed } from './measure.js';

const FORMATS = {
  'tasks.json': (numbers) =>
    JSON.stringify(
      {
        version: 2,
        tasks: numbers.map((n) => ({
          id: `T${n}`,
          title: `Do ${n}`,
          status: 'todo',
          dependsOn: n > 1 ? [`T${n - 1}`] : [],
        })),
      },
      null,
      2,
    ),
  'tasks.yaml': (numbers) =>
    `tasks:\n${numbers.map((n) => `  - title: Do ${n}\n    completed: false\n`).join('')}`,
  'spec.md': (numbers) =>
    numbers
      .map(
        (n) =>
          `### T${String(n).padStart(3, '0')}: Do ${n}\n- Status: pending\n\n**Verify:** \`npm test -- ${n}\`\n`,
      )
      .join('\n'),
  'fix_plan.md': (numbers) => numbers.map((n) => `- [ ] Do **thing** ${n}\n  - in detail\n`).join(''),
};

/**
 * In tasks.json each task depends on the previous one, so that case also measures a dependency chain of
 * 10,000.
 */
export async function validate(sandbox) {
  const rows = [];
  for (const [name, write] of Object.entries(FORMATS)) {
    const validating = (count) => {
      const project = sandbox.project({
        [name]: write(Array.from({ length: count }, (_, index) => index + 1)),
      });
      return () =>
        timed(async () => {
          const { order } = succeeded(await project.ralph(['validate', '--json'])).json();
          if (order.length !== count) throw new Error(`${order.length} of ${count} tasks would run.`);
        });
    };
    rows.push(
      ratioRow(
        `Validating 10,000 tasks in ${name}`,
        await compare(3, [validating(10_000), validating(1000)]),
        '1,000',
        10,
      ),
    );
  }
  return rows;
}
