/** The type of the failure with which a build or a verification ends if its work is refused. Its one detail is the result. */
export const REFUSED = 'Refused';

/** The result of a workflow that has failed in that way. Any other error is thrown again. */
export function resultOfRefusal(error: unknown): unknown {
  const { type, details } = (error as { cause?: { type?: string; details?: unknown[] } }).cause ?? {};
  if (type === REFUSED) return details?.[0];
  throw error;
}
