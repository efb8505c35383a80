import * as z from 'zod';
import { JsonFile } from '../files.ts';
import type { Checkout } from '../store/checkout.ts';

const locationSchema = z.object({ version: z.literal(1), url: z.string(), branchId: z.string() });
const viewSchema = locationSchema.extend({
  /** Whether the run's workflow is still open. Also true when that is unknown. */
  open: z.boolean(),
  /** Why the run cannot continue, or why this view may be out of date. */
  trouble: z.string().nullable(),
});

/** Present in a user's checkout whose last run was submitted to a team's workers. */
export const submittedRunFile = (checkout: Checkout): JsonFile<z.infer<typeof locationSchema>> =>
  new JsonFile(checkout.privatePath('submitted.json'), locationSchema);

/** Present in a user's checkout whose last backlog was started on a team's workers. */
export const teamBacklogFile = (checkout: Checkout): JsonFile<{ version: 1 }> =>
  new JsonFile(checkout.privatePath('team-backlog.json'), z.object({ version: z.literal(1) }));

/** Present in a clone that exists only to view a team's run. */
export const remoteViewFile = (checkout: Checkout): JsonFile<z.infer<typeof viewSchema>> =>
  new JsonFile(checkout.privatePath('view.json'), viewSchema);

const sourceSchema = z.object({
  version: z.literal(1),
  runId: z.string(),
  root: z.string(),
  /** A digest of the commit and the files that were submitted. */
  submitted: z.string().optional(),
});

/**
 * Present in a viewing clone if its run was submitted from a checkout on this machine, and points to that
 * checkout.
 */
export const sourceCloneFile = (checkout: Checkout): JsonFile<z.infer<typeof sourceSchema>> =>
  new JsonFile(checkout.privatePath('source.json'), sourceSchema);
