import * as z from 'zod';
import { count, flag, text } from '../schema.ts';
import { CHECK_KINDS } from './checks/project-check.ts';

const names = z.array(text);

/** What ralph measured about a candidate. The reviewer is told all of it, and the evidence keeps it. */
export const factsSchema = z.object({
  /** The tree or commit that the candidate was compared with. */
  base: text,
  /** The tasks' own checks. Each has passed on the candidate. */
  ownChecks: z.array(
    z.object({
      taskId: text,
      command: text,
      failsOnBase: flag,
      /** Null if it was not run, because the check passes on the base too. */
      passesWithoutBuildersTests: flag.nullable(),
      flaky: flag,
    }),
  ),
  projectChecks: z.array(
    z.object({
      kind: z.enum(CHECK_KINDS),
      command: text,
      /** Null if the base has no such check. */
      passesOnBase: flag.nullable(),
      passes: flag,
      flaky: flag,
      /** How many tests ran on the candidate, or null if the check reports no single tests. */
      testsRun: count.nullable(),
    }),
  ),
  /**
   * How the added and changed tests do on the base's code. They all pass on the candidate. Null if no
   * reviewer was needed.
   */
  newTests: z
    .object({
      /** Each command that was run on the base's code with the candidate's tests. Empty if no test changed. */
      runs: z.array(z.object({ command: text, passed: flag })),
      failBefore: names,
      passBefore: names,
      /** These could not run, for example because their file imports code that the base does not have. */
      notRunBefore: names,
    })
    .nullable(),
  /** Tests that ran on the base and do not run on the candidate. */
  missingTests: names,
  /** Tests and files that fail on the candidate, and that the failing base did not run. */
  newFailures: names,
  /** Tests that fail on the base and on the candidate. */
  stillFailing: names,
  /** Tests that fail on the base and pass on the candidate. */
  fixedTests: names.optional(),
  /** Tests that failed, and then passed on the same files. */
  flakyTests: names,
  /** New files that look like notes, backups or scratch work. */
  strayFiles: names,
  /** The places, as `file:line`, of new TODO comments and "not implemented" stubs. */
  stubs: names,
  /** What the changes consist of, if they include no code that runs. */
  onlyChanges: z.enum(['nothing', 'documentation', 'comments', 'tests']).nullable(),
  /** Why the builder did not finish, or null if it did. */
  unfinished: text.nullable(),
});
export type Facts = z.infer<typeof factsSchema>;
