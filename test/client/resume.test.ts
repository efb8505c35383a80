import { expect, test } from 'vitest';
import { resumedOptions } from '../../client/api/agent/resume.ts';

test.each([
  [{ noConfirm: true, maxTurns: 5 }, {}, true, { maxTurns: 5 }, /--no-confirm, which is not inherited/],
  [{ sandbox: 'off' }, {}, true, {}, /--sandbox off, which is not inherited/],
  [{ sandbox: 'required' }, { sandbox: 'off' }, true, { sandbox: 'required' }, /still applies/],
  [
    { dryRun: true },
    { noConfirm: true },
    true,
    { dryRun: true, noConfirm: true },
    /--dry-run, which still applies/,
  ],
  [{ dryRun: true }, {}, false, {}, /--dry-run, which no longer applies/],
  [{ noConfirm: true }, { noConfirm: true, dryRun: true }, true, { noConfirm: true, dryRun: true }, /^$/],
])('%j resumed with %j (interrupted: %s)', (earlier, given, interrupted, options, notice) => {
  const resumed = resumedOptions(earlier, given, interrupted);
  expect([resumed.options, resumed.notices.join()]).toEqual([options, expect.stringMatching(notice)]);
});
