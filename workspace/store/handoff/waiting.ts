import { rmSync } from 'node:fs';
import * as z from 'zod';
import { JsonFile } from '../../files.ts';
import { namesIn } from '../../paths.ts';
import type { Checkout } from '../checkout.ts';

const text = z.string();
const handoffSchema = z.object({
  version: z.literal(1),
  runId: text,
  taskId: text,
  role: text,
  model: text.nullable(),
  since: z.number(),
  /** The answer is complete once `answerFile` contains this text. */
  marker: text,
  answerFile: text,
  promptFile: text,
});
/** A prompt that waits for an agent in an editor. */
export type Handoff = z.infer<typeof handoffSchema>;

const fileOf = (checkout: Checkout, marker: string): JsonFile<Handoff> =>
  new JsonFile(checkout.privatePath('handoffs', `${marker}.json`), handoffSchema);

export const findHandoff = (checkout: Checkout, marker: string): Handoff | null =>
  fileOf(checkout, marker).read();

export const offerHandoff = (checkout: Checkout, handoff: Handoff): void =>
  fileOf(checkout, handoff.marker).write(handoff);

export function withdrawHandoff(
  checkout: Checkout,
  { marker, answerFile }: Pick<Handoff, 'marker' | 'answerFile'>,
): void {
  for (const path of [fileOf(checkout, marker).path, answerFile]) rmSync(path, { force: true });
}

/** The handoffs that the checkout's open runs are waiting for, oldest first. */
export function waitingHandoffs({ main, sideJob, namedRuns }: Checkout): Handoff[] {
  const all = [main, sideJob, ...namedRuns].flatMap((checkout) => {
    const names = namesIn(checkout.privatePath('handoffs')).filter((name) => name.endsWith('.json'));
    const state = names.length > 0 ? checkout.snapshot.read()?.state : undefined;
    return names
      .flatMap((name) => findHandoff(checkout, name.slice(0, -'.json'.length)) ?? [])
      .filter(({ runId }) => runId === state?.runId && state.stopReason === null);
  });
  return all.sort((a, b) => a.since - b.since);
}
