import { expect, test } from 'vitest';
import { failure } from '../../../../domain/attempt/failure.ts';
import { buildTimingOf } from '../../../../domain/verification/checks/build-timing.ts';

const failed = { failure: failure('check', 'it fails'), afterBuild: true };

test.each([
  ['test', undefined, 'always'],
  ['format', undefined, 'never'],
  ['build', failed, 'never'],
  ['task', undefined, 'on_repeat'],
  ['lint', undefined, 'on_repeat'],
  ['typecheck', failed, 'on_repeat'],
  ['lint', { failure: null, afterBuild: true }, 'always'],
  ['typecheck', { failure: null, afterBuild: false }, 'never'],
] as const)('a %s check whose base gave %j runs after the build: %s', (kind, onBase, timing) => {
  expect(buildTimingOf(kind, onBase)).toBe(timing);
});
