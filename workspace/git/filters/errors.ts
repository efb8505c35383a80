import { UserError } from '../../../domain/errors.ts';
import { oneLine } from '../../../domain/text.ts';

const REQUIRED_FILTER_FAILED = /(?:clean|smudge) filter \S+ failed/;
/** Git does not name the filter when a `process` filter ends before it has answered. */
const PROCESS_ENDED = /^fatal: .*(?:subprocess|remote end hung up)/m;
const NOT_STARTED = /not found$|No such file or directory$|filter .* failed 12[67]$/m;

/** Whether git failed because a required filter's program could not be started. */
export const isFilterMissing = (stderr: string): boolean =>
  NOT_STARTED.test(stderr) && (REQUIRED_FILTER_FAILED.test(stderr) || PROCESS_ENDED.test(stderr));

/** Whether git failed because of a required filter. */
export const isFilterFailure = (stderr: string): boolean =>
  REQUIRED_FILTER_FAILED.test(stderr) || isFilterMissing(stderr);

/** The error for a required filter that fails for a reason that no agent can fix. */
export function filterError(stderr: string): UserError {
  // These lines only repeat the filter's command, which ralph may have wrapped.
  const cause = stderr.replace(/^error: external filter '.*?' failed(?: -?\d+)?$/gms, '');
  return new UserError(
    `A git filter that this repository requires has failed: ${oneLine(cause, 600)}`,
    'Install its program or its key, so that `git add` and `git checkout` work on such files. Then run `ralph run`. `git config --get-regexp ^filter` lists the filters.',
  );
}
