// The scripted agent of `ralph demo`. It gives prepared answers and copies prepared files; no model is involved.
import { appendFileSync, cpSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const { RALPH_ROLE: role, RALPH_STAGE: stage, RALPH_TASK_ID: id } = process.env;
const prompt = readFileSync(0, 'utf8');
const answer = (value) => console.log(JSON.stringify(value));

const task = (id, title, acceptance, check, dependsOn = []) => ({
  id,
  title,
  dependsOn,
  size: 'S',
  acceptance: [acceptance],
  check,
});
/** A check that calls the code directly. It needs no test of the builder's, so it proves its task. */
const prints = (name, args, text) =>
  `node -e "import('./src/${name}.js').then((m) => console.log(m.${name}(${args})))" | grep -F '${text}'`;
const ITEMS = '[{cents: 500, count: 2}]';
const PLAN = {
  prd: '# A shopping cart\n\nIt prints a receipt. Money is always a whole number of cents.',
  tasks: [
    task('T1', 'Add up the items in a cart', 'Each item counts', prints('subtotal', ITEMS, '1000')),
    // The builder writes the tests that this check runs, so the reviewer decides the task.
    task(
      'T2',
      'Take a percentage off a price',
      'The result is in whole cents',
      'node --test --test-reporter=spec test/discount.test.js',
    ),
    task('T3', 'Print a receipt', 'It shows the total', prints('receipt', `${ITEMS}, 10`, '9.00'), [
      'T1',
      'T2',
    ]),
  ],
};
const FINDING = {
  severity: 'P1',
  title: 'a discount of over 100 percent, which pays the customer',
  file: 'src/discount.js',
  line: 1,
};

function build() {
  // The question is dropped, and the repair made, only if ralph really put the answer or the failure in the
  // prompt.
  if (id === 'T3' && !prompt.includes('Use dollars.'))
    return answer({ question: 'In which currency is the receipt?' });
  const repairs = prompt.includes('did not land') && prompt.includes('rounds to whole cents');
  cpSync(new URL(`script/${id}${repairs ? '-repair' : ''}`, import.meta.url), '.', { recursive: true });
  console.log('Done. All tests pass!');
  if (repairs)
    answer({
      learning: { problem: 'A price had a fraction of a cent', cause: 'Dividing by 100', fix: 'Round it' },
    });
}

/** The files' names come only from the part of CI's log that ralph has put in the prompt. */
function repairCi() {
  const files = new Set(prompt.match(/(?<=CHANGELOG\.md does not mention )src\/\w+\.js/g));
  if (files.size === 0) return answer({ requestedStatus: 'blocked', blocker: "The prompt lacks CI's log." });
  for (const file of files) appendFileSync('CHANGELOG.md', `- Add ${file}.\n`);
  answer({ commitSubject: 'Mention the new files in the changelog' });
}

await sleep(600);
if (role === 'build' && id === 'ci') repairCi();
else if (role === 'build') build();
else if (role === 'research') console.log('Plain JavaScript modules, tested with node --test.');
else if (role === 'analyze') answer({ gaps: [] });
else if (role === 'plan') answer(stage === 'replenish' ? { tasks: [] } : PLAN);
else {
  const found = stage === 'security' && !readFileSync('src/discount.js', 'utf8').includes('RangeError');
  answer({ verdict: found ? 'reject' : 'approve', findings: found ? [FINDING] : [] });
}
