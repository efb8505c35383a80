/**
 * The failure type with which a build or a verification ends if its work is refused. The failure's only
 * detail is the result.
 */
export const REFUSED = 'Refused';

/** Reads the result from a `REFUSED` failure. Any other error is thrown again. */
export function resultOfRefusal(error: unknown): unknown {
  const { type, details } = (error as { cause?: { type?: string; details?: unknown[] } }).cause ?? {};
  if (type === REFUSED) return details?.[0];
  throw error;
}
