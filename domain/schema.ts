// Workflows must not load zod, so each folder keeps its schemas in schema.ts and its logic imports only their types.
import * as z from 'zod';

export const text = z.string();
export const count = z.number();
export const flag = z.boolean();

/** One of the keys of a table. */
export function keyOf<Key extends string>(table: Record<Key, unknown>): z.ZodEnum<{ [K in Key]: K }> {
  return z.enum(Object.keys(table) as Key[]);
}
