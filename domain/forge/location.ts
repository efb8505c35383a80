import * as z from 'zod';
import { text } from '../schema.ts';

const repositorySchema = z.object({
  /** As owner/name. */
  name: text,
  /** The git remote, or a URL, that reaches it. */
  remote: text,
});

/** Where a project's pull requests are. The two repositories differ when the user works in a fork. */
export const forgeLocationSchema = z.object({
  apiUrl: text,
  /** The host that the token is for. */
  host: text,
  /** The repository with the issues, the pull requests and their base branches. */
  upstream: repositorySchema,
  /** The repository that ralph pushes its branches to. */
  push: repositorySchema,
});
export type ForgeLocation = z.infer<typeof forgeLocationSchema>;
