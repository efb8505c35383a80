import { listed, oneLine, plural } from '../../text.ts';
import { surplus } from '../../verification/checks/check-result.ts';
import type { Facts } from '../../verification/facts.ts';

const NAMES_SHOWN = 25;

const ONLY_CHANGES: Record<NonNullable<Facts['onlyChanges']>, string> = {
  nothing: 'No file was changed.',
  documentation: 'Only documentation or notes were changed. No code was.',
  comments: 'Only comments or documentation were changed. No code was.',
  tests: 'Only tests, comments or documentation were changed. No other code was.',
};

export function quoteNames(names: readonly string[], limit = NAMES_SHOWN): string {
  return listed(
    names.map((name, index) => (index < limit ? `"${oneLine(name, 160)}"` : name)),
    limit,
  );
}

const code = (command: string): string => `\`${oneLine(command, 300)}\``;

/** A sentence that lists names, or nothing if there are none. */
const naming = (heading: string, names: readonly string[]): string[] =>
  names.length > 0 ? [`${heading} (${names.length}): ${quoteNames(names)}.`] : [];

function describeOwnCheck({
  taskId,
  command,
  failsOnBase,
  passesWithoutBuildersTests,
  flaky,
}: Facts['ownChecks'][number]): string {
  const subject = `The check of ${oneLine(taskId, 60)}, ${code(command)},`;
  const passes = flaky ? 'both failed and passed after it' : 'passes after it';
  if (!failsOnBase)
    return `${subject} passes before the work and ${passes}, so it does not show that the task was done.`;
  const helped = passesWithoutBuildersTests ? 'even without' : 'but only with';
  return `${subject} fails before the work and ${passes}, ${helped} the builder's changes to tests and check scripts.`;
}

function describeProjectCheck({
  kind,
  command,
  passesOnBase,
  passes,
  flaky,
  testsRun,
}: Facts['projectChecks'][number]): string {
  const now = passes ? (flaky ? 'failed and then passed' : 'passes') : 'fails';
  const count = testsRun === null ? '' : `, and runs ${plural(testsRun, 'test')}`;
  const before =
    passesOnBase === null
      ? 'The work adds this check.'
      : `It ${passesOnBase ? 'passed' : 'failed'} before the work.`;
  return `The project's ${kind} check, ${code(command)}, ${now}${count}. ${before}`;
}

function describeNewTests({ newTests, projectChecks, fixedTests = [] }: Facts): string[] {
  if (!newTests) return [];
  const { runs, failBefore, passBefore, notRunBefore } = newTests;
  if (runs.length === 0) return ['The work adds or changes no test that a check runs.'];
  const named = [
    ...naming('New or changed tests that fail on the old code and pass now', surplus(failBefore, fixedTests)),
    ...naming(
      'New tests that pass on the old code too, and so do not show that the task was done',
      passBefore,
    ),
    ...naming(
      'New tests that pass now and did not run on the old code, because they import something new or that run stopped before them',
      notRunBefore,
    ),
  ];
  const failuresAreNamed = failBefore.length + notRunBefore.length > 0;
  const whole = runs.flatMap(({ command, passed }) => {
    const subject = `With the work's tests and the old code, ${code(command)}`;
    const failsNow = projectChecks.some((check) => check.command === command && !check.passes);
    if (!passed && !failsNow) return failuresAreNamed ? [] : `${subject} fails.`;
    if (named.length > 0) return [];
    if (passed) return `${subject} passes${failsNow ? '' : ' too'}.`;
    return `${subject} fails. It fails with the new code too, so this does not show that the task was done.`;
  });
  return [...named, ...whole];
}

/** What ralph measured about a candidate, as sentences. */
export function describeFacts(facts: Facts): string[] {
  const { unfinished, onlyChanges, ownChecks, projectChecks } = facts;
  return [
    ...(unfinished ? [`The builder did not finish: ${unfinished.replace(/\.$/, '')}.`] : []),
    ...(onlyChanges ? [ONLY_CHANGES[onlyChanges]] : []),
    ...ownChecks.map(describeOwnCheck),
    ...projectChecks.map(describeProjectCheck),
    ...(ownChecks.length + projectChecks.length === 0
      ? ['No check was run, because the project has none.']
      : []),
    ...describeNewTests(facts),
    ...naming('Existing tests that failed before the work and pass now', facts.fixedTests ?? []),
    ...naming('Tests that ran before the work and no longer run', facts.missingTests),
    ...naming('Tests that fail now and did not run before', facts.newFailures),
    ...naming('Tests that fail both before and after the work', facts.stillFailing),
    ...naming('Flaky tests, which both failed and passed on the same files', facts.flakyTests),
    ...naming('New files that look like notes, backups or scratch work', facts.strayFiles),
    ...naming('New TODO comments or stubs', facts.stubs),
  ];
}
