import { join } from 'node:path';
import * as z from 'zod';
import { factsSchema } from '../../domain/verification/facts.ts';
import { JsonFile } from '../../workspace/files.ts';

const text = z.string();
const schema = z.object({
  version: z.literal(1),
  facts: factsSchema,
  /** The outputs of each check that fails on both the base and the candidate, and names no failing test. */
  comparisons: z.array(z.object({ command: text, before: text, after: text })),
});

/** What was measured about the tree that an attempt last had checked. */
export function measurementsFile(attemptFolder: string): JsonFile<z.infer<typeof schema>> {
  return new JsonFile(join(attemptFolder, 'facts.json'), schema);
}
