// The commands that a message advises. They differ between a local run, a team's run and a side job.
import { isSideJob } from '../pipeline/pipeline.ts';
import { SHARED_PREFIX } from '../remote/lease.ts';
import type { RunSpec } from '../run/spec.ts';
import { shellQuote } from '../text.ts';

export type AdviceContext = Pick<RunSpec, 'workflowId' | 'branch' | 'options'> &
  Partial<Pick<RunSpec, 'verifyOnly' | 'reviewer' | 'providers'>>;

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
  /** The next step after a stop that needs no fix. */
  toContinue: string;
  raiseBudget(flag: string): string;
  runAll: string;
  log: string;
  merge(branch: string): string;
}

type ResumeAdvice = Pick<Advice, 'resume' | 'toContinue' | 'raiseBudget'>;

const RESUME: ResumeAdvice = {
  resume: '`ralph resume`',
  toContinue: 'Continue with `ralph resume`.',
  raiseBudget: (flag) => `Raise it with \`ralph resume ${flag} …\`.`,
};
const RUN_AGAIN: ResumeAdvice = {
  resume: 'this command again',
  toContinue: 'Run this command again.',
  raiseBudget: (flag) => `Run this command again with a higher ${flag}.`,
};

export function adviceFor({ workflowId, branch, options }: AdviceContext): Advice {
  const { cwd, plan, iterations, job, ...flags } = options;
  // A new run does not have this run's agent, check or budget unless they are given again.
  const withFlags = Object.values(flags).some((value) => value !== undefined)
    ? " and this run's other options"
    : '';
  // A side job such as `ralph review` does not stay open, so it is run again rather than resumed.
  const resuming = job && isSideJob(job.kind) ? RUN_AGAIN : RESUME;
  const { resume } = resuming;
  if (!workflowId.startsWith(SHARED_PREFIX))
    return {
      ...resuming,
      thenResumeWithNewEnvironment: `, then run ${resume} from that shell.`,
      runAll: `\`ralph run --all\`${withFlags}`,
      log: '`git log`',
      merge: (name) => `\`git merge ${shellQuote(name)} --no-overwrite-ignore\``,
    };
  return {
    ...resuming,
    thenResumeWithNewEnvironment: ` on the workers, restart them, then run ${resume}.`,
    runAll: `\`ralph run --all --remote\`${withFlags}`,
    log: `\`git fetch && git log ${shellQuote(`origin/${branch}`)}\``,
    merge: (name) => `\`git fetch && git merge ${shellQuote(`origin/${name}`)} --no-overwrite-ignore\``,
  };
}
