// The plan that `ralph init` creates in a project that has none.
import { isDeepStrictEqual } from 'node:util';
import { readDocument } from './documents.ts';

/** The example is blocked, so that running the starter plan unedited costs nothing. */
const EXAMPLE_TASK = {
  id: 'T1',
  title: 'Say what to build, in one line',
  status: 'blocked',
  blocker: 'This is an example. Rewrite it, and set its status to todo.',
  notes: 'Anything else that the agent needs to know.',
  acceptance: ['Something that is true when the task is done'],
  dependsOn: [],
  validation: '',
};

export const STARTER_PLAN = { version: 2, tasks: [EXAMPLE_TASK] };

/** A starter plan that a formatter has laid out differently still counts as unedited. */
export function isUneditedStarter(file: string): boolean {
  try {
    return isDeepStrictEqual(JSON.parse(readDocument(file) ?? ''), STARTER_PLAN);
  } catch {
    return false;
  }
}
