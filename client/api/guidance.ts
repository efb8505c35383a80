import { remoteViewFile } from '../../workspace/remote/run-links.ts';
import { maskInstructions } from '../../workspace/secrets/mask.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { readGuidance, replaceGuidance } from '../../workspace/store/guidance.ts';

/** Clears or extends the notes that are added to every later prompt, and returns the notes now in force. */
export async function updateGuidance(
  checkout: Checkout,
  { clear, add }: { clear?: boolean; add?: string },
): Promise<string[]> {
  const isRemote = !!remoteViewFile(checkout).read();
  const before = isRemote ? (checkout.snapshot.read()?.state.guidance ?? []) : readGuidance(checkout);
  if (!clear && !add) return before;
  const notes = [...new Set([...(clear ? [] : before), ...(add ? [add] : [])])];
  replaceGuidance(checkout, notes);
  if (isRemote) {
    const { sendCommands } = await import('./run/control.ts');
    await sendCommands(
      checkout,
      () => {},
      [{ kind: 'steer', guidance: notes.map((note) => maskInstructions(note)) }],
      [{ kind: 'stop' }],
    );
  }
  return notes;
}
