import { simpleCommands } from './shell-words.ts';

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

const GIT_WRITE =
  /(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*git\s+(?:-[cC]\s+(?:"[^"]*"|'[^']*'|[^\s"'])+\s+|--[\w-]+\s+)*(?:add|am|apply|branch|checkout|cherry-pick|commit|merge|mv|rebase|reset|restore|revert|rm|stash|switch|tag)(?![\w-])/;
/** Whatever their arguments, these programs run no other program and change no file. */
const READING_PROGRAMS = ['cat', 'echo', 'grep', 'head', 'ls', 'pwd', 'tail', 'wc', 'which'];
const READING_GIT = ['git blame', 'git diff', 'git log', 'git show', 'git status'];
const COMMITTING = ['git add', 'git commit'];
/** Commands whose further arguments only choose what to test or build. A script's name is part of its command. */
const CHECKING =
  /^(?:(?:npm|pnpm|yarn|bun) (?:test|run \w[\w:.-]*)|(?:cargo|go|dotnet) (?:test|build|check|clippy|vet)|(?:python3? -m )?pytest|node --test|(?:npx )?(?:vitest|jest|tsc|eslint))$/;

/** Whether a command has a git command that needs to write to the repository. */
export const writesToGit = (command: string): boolean => GIT_WRITE.test(command);

/** The first words of a command, if it is of a kind that can be approved with any further arguments. */
function kindOfCommand(words: readonly string[]): string | undefined {
  // With this option, the commands of git that only read can write any file.
  if (words.some((word) => word.startsWith('--output'))) return undefined;
  return words
    .slice(0, 3)
    .map((_, index) => words.slice(0, index + 1).join(' '))
    .find(
      (start) => [...READING_PROGRAMS, ...READING_GIT, ...COMMITTING].includes(start) || CHECKING.test(start),
    );
}

/** The kinds of the commands in a line, or undefined unless each has one. */
function kindsIn(command: string): string[] | undefined {
  const kinds = simpleCommands(command)?.map(kindOfCommand);
  return kinds?.length && kinds.every((kind) => kind !== undefined) ? [...new Set(kinds)] : undefined;
}

/** Whether a command only reads, stages or commits. It then runs none of the project's code, apart from git's hooks. */
export const onlyReadsOrCommits = (command: string): boolean =>
  !!kindsIn(command)?.every((kind) => !CHECKING.test(kind));

/** Whether the settings approve a command that writes to git. They can approve only staging and committing. */
export function isAllowedToCommit(command: string, allowed: readonly string[]): boolean {
  const isListed = (words: string[]): boolean =>
    allowed.some((one) => `${words.join(' ')} `.startsWith(`${one} `));
  return onlyReadsOrCommits(command) && !!simpleCommands(command)?.every(isListed);
}

/** What the answer "always" allows: some kinds of command with any arguments, or else one exact command. */
export type ApprovalScope = { kinds: string[] } | { exact: string };

/** Returns undefined for a command that the user must confirm each time. */
export function approvalScope(command: string, writesGit: boolean): ApprovalScope | undefined {
  if (writesGit && !onlyReadsOrCommits(command)) return undefined;
  const kinds = kindsIn(command);
  return kinds ? { kinds } : { exact: command };
}

export const isAlways = (answer: string): boolean => /^a(?:lways)?$/i.test(answer.trim());

export const isYes = (answer: string): boolean => /^y(?:es)?$/i.test(answer.trim());
