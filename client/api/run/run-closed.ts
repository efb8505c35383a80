/** The run closed before it could take a command. */
export class RunClosedError extends Error {}
