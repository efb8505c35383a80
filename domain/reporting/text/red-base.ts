import { plural } from '../../text.ts';
import { type CheckResult, failuresIn, testsWith } from '../../verification/checks/check-result.ts';
import type { EnvironmentFault } from '../../verification/checks/environment-fault.ts';
import { type ProjectCheck, shortCommand } from '../../verification/checks/project-check.ts';
import { describeFault, describeUnsharedFiles, remedyFor } from './environment.ts';
import { quoteNames } from './facts.ts';

interface RedBaseContext {
  branch: string;
  reviewEnabled: boolean;
  /** What the failure's output points to. */
  fault?: EnvironmentFault;
  /** The ignored env files that only the user's checkout has. */
  envFiles?: readonly string[];
}

/** Says that a project check fails on the branch through no task's fault, and what that means for the tasks. */
export function describeRedBase(
  { kind, command }: ProjectCheck,
  result: Pick<CheckResult, 'tests'>,
  { branch, reviewEnabled, fault, envFiles = [] }: RedBaseContext,
): string {
  const failing = failuresIn(result);
  let message = `The ${kind} check (${shortCommand(command)}) already fails on ${branch}. Tasks may land while it fails.`;
  const ranNoTest = testsWith(result, 'passed', 'failed').length === 0;
  const comparison = reviewEnabled
    ? 'A reviewer compares its output before and after each task.'
    : 'Tasks land as unproved until it passes.';
  if (kind === 'test' && failing.length > 0 && ranNoTest)
    message = `No test can run in a fresh checkout of ${branch}, because ${quoteNames(failing, 3)} failed to load. If the tests need a file that git ignores, list it in .worktreeinclude or make it with \`setup\`. ${comparison}`;
  else if (kind === 'test' && failing.length > 0)
    message = `${plural(failing.length, 'test')} already ${failing.length === 1 ? 'fails' : 'fail'} on ${branch}: ${quoteNames(failing, 3)}. Tasks may land if they break no other test.`;
  else if (kind === 'test')
    message = `The project check already fails on ${branch}, and names no failing test. ${comparison}`;
  if (fault?.kind === 'sandbox') return `${message} The check may fail because ${fault.name}.`;
  if (fault) return `${message} The check ${describeFault(fault)}. ${remedyFor(fault)}.`;
  return kind === 'test' ? `${message} ${describeUnsharedFiles(envFiles)}`.trim() : message;
}

/** Counts the checks and the tests that passed on a commit before any task. */
export function describeTrialResults(results: readonly Pick<CheckResult, 'failure' | 'tests'>[]): string {
  const passed = results.filter(({ failure }) => !failure).length;
  const tests = results.flatMap((result) => testsWith(result, 'passed')).length;
  const checks = `${passed < results.length ? `${passed} of ` : ''}${plural(results.length, 'check')}`;
  return `${checks} passed in a fresh worktree${tests > 0 ? `, with ${plural(tests, 'passing test')}` : ''}`;
}
