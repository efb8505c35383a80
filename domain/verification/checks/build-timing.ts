// Decides whether a check runs after the project's build.
import type { CheckResult } from './check-result.ts';
import type { CheckKind } from './project-check.ts';

/** With `on_repeat`, the check runs without the build first, and after it if that fails. */
export type BuildTiming = 'always' | 'on_repeat' | 'never';

/**
 * A lint or type check may read what the build writes, such as the types of another package in the workspace.
 * If it passes on the base, it runs in the same way on new code, so that no task can make it depend on the build.
 */
export function buildTimingOf(
  kind: CheckKind | 'task',
  onBase?: Pick<CheckResult, 'failure' | 'afterBuild'> | null,
): BuildTiming {
  if (kind === 'test') return 'always';
  if (kind === 'format' || kind === 'build') return 'never';
  if (kind === 'task' || !onBase || onBase.failure) return 'on_repeat';
  return onBase.afterBuild ? 'always' : 'never';
}
