import { expect, test } from 'vitest';
import { finalStop, phaseEntered, routeOf } from '../../../domain/pipeline/pipeline.ts';
import { NO_USAGE } from '../../../domain/run/spending/usage.ts';
import { stateOf } from '../../support/state.ts';

const CHOICES = {
  generates: true,
  research: true,
  analyze: true,
  autonomous: false,
  planApproved: false,
  approvePush: false,
};
const REVIEW = { commit: 'head', p1: 0, findings: 2, failed: [] };
const pipelineOf = (fields) => ({
  job: 'pipeline',
  unfinished: null,
  publication: null,
  review: null,
  ...fields,
});

test.each([
  ['pipeline', {}, 'research draft analyze refine approve-plan adopt loop review scm'],
  [
    'pipeline',
    { research: false, analyze: false, autonomous: true },
    'draft adopt loop replenish review scm',
  ],
  ['pipeline', { generates: false }, 'approve-plan loop review scm'],
  ['pipeline', { generates: false, planApproved: true }, 'loop review scm'],
  [
    'pipeline',
    { generates: false, autonomous: true, approvePush: true },
    'loop replenish review approve-push scm',
  ],
  ['spec', {}, 'research draft analyze refine'],
  ['seed', {}, 'draft'],
  ['interview', {}, 'interview'],
  ['review', {}, 'review'],
  ['scm', { approvePush: true }, 'scm'],
  ['pipeline', { small: true, autonomous: true }, 'draft adopt loop review scm'],
])('a %s job with %j goes through: %s', (job, choices, phases) => {
  expect(routeOf(job, { ...CHOICES, ...choices }).join(' ')).toBe(`open ${phases} end`);
});

test('entering a phase is logged, and uses up the approval of the last one', () => {
  const pipeline = {
    route: routeOf('pipeline', CHOICES),
    log: [],
    phase: 'approve-plan',
    approved: 'approve-plan',
  };
  const entered = (to) => phaseEntered(stateOf({ pipeline }), to, 7).pipeline;

  expect(entered({ after: 'approve-plan' })).toMatchObject({
    phase: 'adopt',
    approved: null,
    log: [{ phase: 'adopt', at: 7, usage: NO_USAGE }],
  });
  expect([entered('loop').phase, entered({ after: 'end' }).phase]).toEqual(['loop', 'end']);
});

test.each([
  [{}, 'pipeline_done'],
  [{ p1: 1 }, 'review_failed'],
  [{ failed: ['security'] }, 'review_failed'],
])('a review fails only with a P1 finding or a missing verdict: %j', (fields, code) => {
  expect(finalStop(pipelineOf({ job: 'review', review: { ...REVIEW, ...fields } })).code).toBe(code);
});

test('a pipeline that published unfinished work does not end as done', () => {
  const unfinished = { code: 'tasks_set_aside', reason: 'set_aside' };
  const publication = { code: 'pull_request', draft: true };

  expect(finalStop(pipelineOf({ unfinished, publication }))).toEqual({ ...unfinished, publication });
  expect(finalStop(pipelineOf({ publication }))).toMatchObject({ reason: 'done', publication });
});
