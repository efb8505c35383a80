import * as z from 'zod';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { JsonFile } from '../../../workspace/files.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';

const lastStartSchema = z.object({ version: z.literal(1), at: z.number() });

export const runIdAt = (time: number): string =>
  new Date(time).toISOString().replace(/[-:Z]/g, '').replace(/[T.]/g, '-');

export const startOfRun = (id: string): number =>
  Date.parse(id.replace(/^(....)(..)(..)-(..)(..)(..)-(...).*/, '$1-$2-$3T$4:$5:$6.$7Z'));

/** An id that no other run of the working tree has. Ids name folders and refs, which all its runs share. */
export function reserveRunId({ main }: Checkout): Promise<string> {
  const now = Date.now();
  return withLock(main.privatePath('run-id'), async () => {
    const file = new JsonFile(main.privatePath('last-start.json'), lastStartSchema);
    const at = Math.max(now, (file.read()?.at ?? 0) + 1);
    file.write({ version: 1, at });
    return runIdAt(at);
  });
}
