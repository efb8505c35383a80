/** A failure that the user can fix. It is shown as a cause and a next step, never as a stack trace. */
export class UserError extends Error {
  override readonly name: string = 'UserError';

  constructor(
    message: string,
    readonly next: string,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && 'code' in error ? error.code : undefined;
}

/** A problem that may clear up by itself, such as a full disk. The activity is retried for hours. */
export class Obstacle extends UserError {}
