import type { Checkout } from '../../workspace/store/checkout.ts';
import { addGuidance, clearGuidance, readGuidance } from '../../workspace/store/guidance.ts';

/** Clears or extends the notes that are added to every later prompt, and returns the notes now in force. */
export function updateGuidance(
  checkout: Checkout,
  { clear, add }: { clear?: boolean; add?: string },
): string[] {
  if (clear) clearGuidance(checkout);
  if (add) addGuidance(checkout, add);
  return readGuidance(checkout);
}
