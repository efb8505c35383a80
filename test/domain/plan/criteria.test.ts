import { expect, test } from 'vitest';
import { acceptanceCriteria } from '../../../domain/plan/criteria.ts';

const criteria = (description, acceptance = []) => acceptanceCriteria({ description, acceptance });

test.each([
  'Do it.\n\nAcceptance criteria:\n- One\n- Two\n\nNotes:\n- Not this',
  '**Acceptance Criteria:**\r\n\r\n- [ ] One\r\n- [x] Two\r\n',
  '#### Acceptance Criteria\n\n1. One\n2. Two\n\n#### Files\n- a.js',
  '- Files: a.js\n- **Acceptance**:\n  - [ ] One\n  - [ ] Two\n- Size: S',
  '- Done when: One\n- Acceptance: Two',
  '**Deliverables:**\n* One\n* Two',
  '```\nAcceptance criteria:\n- Quoted\n```\nDefinition of done\n- One\n- Two',
])('finds both criteria in %j', (description) => {
  expect(criteria(description)).toEqual(['One', 'Two']);
});

test('an item keeps its nested lines, and the field adds to the description without repeats', () => {
  expect(criteria('Acceptance:\n- Rejects\n  a bad\n  - token\n- Two', ['Two', 'Three'])).toEqual([
    'Rejects a bad token',
    'Two',
    'Three',
  ]);
});

test('steps, and prose that mentions criteria, are not criteria', () => {
  expect(criteria('- [ ] A step\nAcceptance criteria editor is new\n- Another')).toEqual([]);
});
