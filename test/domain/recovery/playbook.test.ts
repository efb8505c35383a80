import { expect, test } from 'vitest';
import { readDiagnosis } from '../../../domain/recovery/diagnosis.ts';
import { chooseRemedy } from '../../../domain/recovery/playbook.ts';

const diagnosisOf = (fields) => readDiagnosis(JSON.stringify({ summary: 'So.', ...fields }));
const PARTS = [{ title: 'a' }, { title: 'b' }];

test.each([
  [{ category: 'transient' }, {}, 'retry'],
  [{ category: 'implementation_error', parts: PARTS }, { hasAttemptsLeft: false }, 'split'],
  [
    { category: 'implementation_error', parts: PARTS },
    { hasAttemptsLeft: false, splittable: false },
    'retry',
  ],
  [
    { category: 'implementation_error', parts: [...PARTS, ...PARTS] },
    { tried: ['retry', 'restart'] },
    'give_up',
  ],
  [{ category: 'validation_mismatch', question: 'Which?' }, { tried: ['retry'] }, 'ask'],
  [{ category: 'task_ambiguity', clarification: 'So.' }, { tried: ['reframe'] }, 'retry'],
  [{ category: 'dependency_missing' }, {}, 'block'],
  [{ category: 'dependency_missing', confidence: 'low' }, {}, 'retry'],
  [{ category: 'environment_issue' }, { tried: ['redo_setup'] }, 'give_up'],
])('for %j in %j the playbook says %s', (fields, situation, remedy) => {
  expect(
    chooseRemedy(diagnosisOf(fields), { tried: [], hasAttemptsLeft: true, splittable: true, ...situation }),
  ).toBe(remedy);
});

test('an answer of no known category is no diagnosis', () => {
  expect(diagnosisOf({ category: 'gremlins' })).toBeUndefined();
});
