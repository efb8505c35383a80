/** These patterns catch accidents only. The sandbox is what stops a deliberately harmful command. */
const ALWAYS_BLOCKED: [RegExp, string][] = [
  [/(?:^|[;&|(\n])\s*(?:sudo|doas)\s/, 'it would run as another user'],
  [
    /\brm\s+(?:-[\w-]+\s+)+["']?(?:\/|~|\$HOME)["']?\/?\*?(?:$|[\s;&|])/,
    'it would delete far more than the project',
  ],
];

/** Returns the reason that a command is blocked, or undefined if it is not. */
export function whyBlocked(command: string, blocked: readonly string[]): string | undefined {
  const part = blocked.find((one) => one && command.includes(one));
  return part
    ? `the settings forbid "${part}"`
    : ALWAYS_BLOCKED.find(([pattern]) => pattern.test(command))?.[1];
}

/** Whether a command is an allowed one, optionally with more arguments but with no shell operators. */
export function isAllowed(command: string, allowed: readonly string[]): boolean {
  const plain = !/[;&|<>`$(\n]/.test(command);
  return allowed.some((one) => command === one || (plain && command.startsWith(`${one} `)));
}

export const isYes = (answer: string): boolean => /^y(?:es)?$/i.test(answer.trim());
