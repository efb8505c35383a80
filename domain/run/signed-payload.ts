/**
 * What a payload decodes to when it lacks this home's signature. The sender's value sits under a key that
 * only the handlers of plain signals read, so it can never pass for a command, a prompt or a result.
 */
export interface Unsigned {
  unsigned: unknown;
}

export function isUnsigned(value: unknown): value is Unsigned {
  return typeof value === 'object' && value !== null && 'unsigned' in value;
}

/** Whether a value that should be an object came from a holder of the key. */
export function isSignedObject(value: unknown): boolean {
  return typeof value === 'object' && value !== null && !isUnsigned(value);
}

export const UNSIGNED_INPUT = 'UnsignedInput';
