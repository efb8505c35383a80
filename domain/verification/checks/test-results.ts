import * as z from 'zod';
import { text } from '../../schema.ts';

/** The result of each test in one run of a check, whichever runner reported it. */
export const testResultsSchema = z.object({
  /**
   * A name identifies one test in every run and every checkout, so it has no duration, line number, position
   * or absolute path. Tests that share a name have one entry each.
   */
  tests: z.array(z.object({ name: text, status: z.enum(['passed', 'failed', 'skipped']) })),
  /** The files or packages that failed outside any test, for example because they did not load or compile. */
  errors: z.array(text),
});
export type TestResults = z.infer<typeof testResultsSchema>;
