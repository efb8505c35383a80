/** These catch a slip, not an intent: it is the sandbox that confines a command. */
const NEVER: [RegExp, string][] = [
  [/(?:^|[;&|(\n])\s*(?:sudo|doas)\s/, 'it would run as another user'],
  [
    /\brm\s+(?:-[\w-]+\s+)+["']?(?:\/|~|\$HOME)["']?\/?\*?(?:$|[\s;&|])/,
    'it would delete far more than the project',
  ],
];

export function whyBlocked(command: string, blocked: readonly string[]): string | undefined {
  const part = blocked.find((one) => one && command.includes(one));
  return part ? `the settings forbid "${part}"` : NEVER.find(([pattern]) => pattern.test(command))?.[1];
}

/** It is one of these, perhaps with more arguments, and does nothing else. */
export function isAllowed(command: string, allowed: readonly string[]): boolean {
  const plain = !/[;&|<>`$(\n]/.test(command);
  return allowed.some((one) => command === one || (plain && command.startsWith(`${one} `)));
}

export const isYes = (answer: string): boolean => /^y(?:es)?$/i.test(answer.trim());
