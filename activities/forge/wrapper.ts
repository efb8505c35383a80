import { isDeepStrictEqual } from 'node:util';
import { ApplicationFailure } from '@temporalio/activity';
import { ApplicationFailureCategory } from '@temporalio/common';
import { messageOf, UserError } from '../../domain/errors.ts';
import { type PollingInput, TROUBLE, UNCHANGED } from '../../domain/follow/polling.ts';
import { ForgeError } from '../../domain/forge/forge.ts';
import { oneLine } from '../../domain/text.ts';
import { openForge } from '../../workspace/github/index.ts';
import { mask, maskStrings } from '../../workspace/secrets/mask.ts';
import type { ActivityWrapper } from '../wrapper.ts';
import type { Backend } from './backend.ts';
import type { ForgeContext } from './context.ts';

export type ForgeActivity = <Request extends { input: PollingInput }, Result>(
  body: (context: ForgeContext, request: Request) => Promise<Result>,
) => (request: Request) => Promise<Result>;

/** No failure is retried here. The workflow shows it, waits, and polls again. */
export function forgeActivity(wrap: ActivityWrapper, openBackend: () => Promise<Backend>): ForgeActivity {
  return (body) =>
    wrap(async (request) => {
      try {
        const backend = await openBackend();
        const spec = await backend.readSpec(request.input.spec);
        return await body({ backend, spec, forge: openForge(spec.location) }, request);
      } catch (error) {
        if (error instanceof ApplicationFailure && error.type === UNCHANGED) throw error;
        const message = error instanceof UserError ? `${error.message} ${error.next}` : messageOf(error);
        const waitMs = error instanceof ForgeError ? error.waitMs : undefined;
        throw ApplicationFailure.nonRetryable(oneLine(mask(message), 600), TROUBLE, waitMs ?? 0);
      }
    });
}

/**
 * If the state is unchanged, throws so that Temporal retries the poll later. A retry adds nothing to the
 * history.
 */
export function requireChange(before: object, after: object, delayMs: number): void {
  if (!isDeepStrictEqual(before, JSON.parse(JSON.stringify(maskStrings(after))))) return;
  throw ApplicationFailure.create({
    message: 'Nothing has changed.',
    type: UNCHANGED,
    category: ApplicationFailureCategory.BENIGN,
    nextRetryDelay: delayMs,
  });
}
