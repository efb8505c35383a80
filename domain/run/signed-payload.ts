/**
 * What a payload without a valid signature decodes to. The sender's value is under a key that only the
 * handlers of plain signals read, so it cannot be mistaken for a command, an input or a result.
 */
export interface Unsigned {
  unsigned: unknown;
}

export function isUnsigned(value: unknown): value is Unsigned {
  return typeof value === 'object' && value !== null && 'unsigned' in value;
}

/** Whether a decoded payload is an object that was signed with ralph's key. */
export function isSignedObject(value: unknown): boolean {
  return typeof value === 'object' && value !== null && !isUnsigned(value);
}

/** The failure type for a payload that is unsigned, or was signed for another purpose. */
export const UNSIGNED_INPUT = 'UnsignedInput';

/**
 * A workflow adds a new id to each activity's input, and the activity copies it into its result. This keeps
 * an old signed result, such as a passed check, from being replayed as the answer to another call.
 */
export interface WithCallId {
  callId?: string;
}
