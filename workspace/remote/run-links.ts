import * as z from 'zod';
import { JsonFile } from '../files.ts';
import type { Checkout } from '../store/checkout.ts';

const whereSchema = z.object({ version: z.literal(1), url: z.string(), branchId: z.string() });
const viewSchema = whereSchema.extend({
  /** Whether its workflow is open, or may be. */
  open: z.boolean(),
  /** Why it cannot go on, or cannot be seen as it is. */
  trouble: z.string().nullable(),
});

/** Of a user's checkout whose last run is on a team's workers. */
export const submittedRunFile = (checkout: Checkout): JsonFile<z.infer<typeof whereSchema>> =>
  new JsonFile(checkout.privatePath('submitted.json'), whereSchema);

/** Of a checkout that is only the copy through which such a run is seen. */
export const remoteViewFile = (checkout: Checkout): JsonFile<z.infer<typeof viewSchema>> =>
  new JsonFile(checkout.privatePath('view.json'), viewSchema);

const sourceSchema = z.object({ version: z.literal(1), runId: z.string(), root: z.string() });

/** Of such a copy, if its run was submitted from a clone on this machine. */
export const sourceCloneFile = (checkout: Checkout): JsonFile<z.infer<typeof sourceSchema>> =>
  new JsonFile(checkout.privatePath('source.json'), sourceSchema);
