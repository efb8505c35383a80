import { rmSync } from 'node:fs';
import * as z from 'zod';
import { UserError } from '../../domain/errors.ts';
import { grouped } from '../../domain/text.ts';
import { JsonFile } from '../files.ts';
import type { Checkout } from './checkout.ts';

const MAX_CHARACTERS = 20_000;
const schema = z.object({ version: z.literal(1), notes: z.array(z.string()) });

/**
 * Stores the notes that `ralph steer` adds to prompts. The file is owner-only, so steering works without the
 * engine and the text never passes through Temporal.
 */
const fileOf = (checkout: Checkout): JsonFile<z.infer<typeof schema>> =>
  new JsonFile(checkout.privatePath('guidance.json'), schema);

export function readGuidance(checkout: Checkout): string[] {
  return fileOf(checkout).read()?.notes ?? [];
}

export function replaceGuidance(checkout: Checkout, notes: string[]): void {
  if (notes.join('').length > MAX_CHARACTERS) {
    throw new UserError(
      `This note would bring the total to more than ${grouped(MAX_CHARACTERS)} characters of guidance.`,
      'Start again with `ralph steer --clear`, or put standing instructions in .ralph/prompt.md.',
    );
  }
  checkout.home.create();
  fileOf(checkout).write({ version: 1, notes });
}

export function clearGuidance(checkout: Checkout): void {
  rmSync(fileOf(checkout).path, { force: true });
}
