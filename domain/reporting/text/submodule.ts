import { type Failure, failure } from '../../attempt/failure.ts';
import { listed, shellQuote } from '../../text.ts';

/** Work inside a submodule, which cannot land, and the ref that keeps it. */
export interface RefusedSubmodule {
  path: string;
  cause: keyof typeof CAUSES;
  ref: string;
}

export const SUBMODULE_ADVICE =
  'A submodule can only be moved to a commit that its remote has. Leave its files unchanged, and delete any that a build made there. If the task cannot be done without changing them, report "blocked" and say what must change in the submodule.';

const CAUSES = {
  files: 'has changed or new files',
  commits: 'has commits that its remote does not have',
  moved: 'is at another commit than the submodule around it records',
};

/** A clause that names the cause, and says how to get the work. */
function describeRefusedSubmodule({ path, cause, ref }: RefusedSubmodule): string {
  const fetch = `git -C ${shellQuote(path)} fetch "$PWD" ${ref}`;
  return `the submodule ${path} ${CAUSES[cause]}, so that work must be pushed to the submodule's own repository first; get it with \`${fetch}\``;
}

export function submoduleFailure(refused: readonly RefusedSubmodule[]): Failure {
  const detail = listed(refused.map(describeRefusedSubmodule), 3);
  // The refs differ from one attempt to the next, so they are not part of the signature.
  return { ...failure('unusable_files', `submodule ${refused.map(({ path }) => path).join()}`), detail };
}
