// The commands that a message advises. They differ between a local run, a team's run and a side job.
import { SHARED_PREFIX } from '../remote/lease.ts';
import type { RunSpec } from '../run/spec.ts';
import { shellQuote } from '../text.ts';

export type AdviceContext = Pick<RunSpec, 'workflowId' | 'branch' | 'options'>;

/** For text that is not shown as advice to the run's owner, such as a label in Temporal's UI or a worker's log. */
export const ANY_LOCAL_RUN: AdviceContext = { workflowId: '', branch: '', options: { cwd: '' } };

/** A message, and the next step for its reader. */
export interface Explanation {
  message: string;
  next: string;
}

export interface Advice {
  resume: string;
  /** Completes a sentence that asks the reader to change a key or a variable. */
  thenResumeWithNewEnvironment: string;
  runAll: string;
  log: string;
  merge(branch: string): string;
}

export function adviceFor({ workflowId, branch, options: { job } }: AdviceContext): Advice {
  // A side job such as `ralph review` does not stay open, so it is run again rather than resumed.
  const resume = job && job.kind !== 'pipeline' ? 'this command again' : '`ralph resume`';
  if (!workflowId.startsWith(SHARED_PREFIX))
    return {
      resume,
      thenResumeWithNewEnvironment: `, then run ${resume} from that shell.`,
      runAll: '`ralph run --all`',
      log: '`git log`',
      merge: (name) => `\`git merge ${shellQuote(name)}\``,
    };
  return {
    resume,
    thenResumeWithNewEnvironment: ` on the workers, restart them, then run ${resume}.`,
    runAll: '`ralph run --all --remote`',
    log: `\`git fetch && git log ${shellQuote(`origin/${branch}`)}\``,
    merge: (name) => `\`git pull origin ${shellQuote(name)}\``,
  };
}
