// Recognises failures that come from the machine and not from the code. No agent can fix them.
import { oneLine } from '../text.ts';

export interface EnvironmentFault {
  kind: 'timeout' | 'sandbox' | 'file' | 'variable' | 'terminal' | 'program' | 'service' | 'network';
  /** The file, variable, program or service. For `sandbox`, the hint that says what was withheld. */
  name: string;
  /** For `variable`: the file that sets it in the user's checkout. */
  file?: string;
  /** The line of the output that shows the fault, if there is one. */
  line?: string;
}

/** A command that has failed. */
export interface FailedCommand {
  command: string;
  excerpt: string;
  timedOut: boolean;
  sandboxHint?: string;
  /** The names of the failed tests. What a test's name mentions is no evidence. */
  failedTests?: readonly string[];
}

/** What is known about the place where a command ran. */
export interface Surroundings {
  /** If the user's checkout has this ignored file and the worktree does not, returns its path in the repository. */
  unsharedFile(path: string): { path: string; isEnvFile: boolean } | undefined;
  /** The variables that only such a file sets, each with its file. */
  unsharedVariables: ReadonlyMap<string, string>;
  /** The text of the tasks that may be meant to remove the fault. */
  plannedWork: string;
}

const MISSING =
  /ENOENT|no such file|not found|missing|does(?: not|n't) exist|(?:cannot|can't|could not|unable to|failed to) /i;
const UNSET =
  /\b(?:missing|required|undefined|unset|unbound|not (?:set|defined)|must be set|KeyError)\b|process\.env\./i;
/** dotenv prints this whether or not it has found the file. */
const DOTENV_NOTICE = /inject(?:ing|ed) env/;
const NEEDS_TERMINAL =
  /\/dev\/tty|not a (?:tty|terminal)|Inappropriate ioctl for device|no tty present|a terminal is required/i;
const PROGRAM_NOT_FOUND = [
  /[Cc]ommand not found: ([\w.+-]+)/,
  /^error: Failed to spawn: `([\w.+-]+)`/,
  /(?:^|[\s:])([\w.+-]+): (?:command )?not found\s*$/,
  /^(?:\/usr\/bin\/)?env: ['‘]?([\w.+-]+)['’]?: No such file/,
  /^make(?:\[\d+\])?: ([\w.+-]+): (?:No such file|Command not found)/,
  /^\S*python[\d.]*: No module named ([\w.]+)$/,
  /Executable `([\w.+-]+)` not found/,
  /`([\w.+-]+)` not found\. +Did you forget/,
];
/** A missing program ends a command, and only a package manager's report comes after it. */
const LAST_LINES = 15;
const REFUSED = /ECONNREFUSED|Connection (?:to .* )?refused|Can't connect to|Can't reach database/i;
/** Other ports may belong to a server that a task is still to write. */
const SERVICES: Record<string, string> = {
  1433: 'SQL Server',
  3306: 'MySQL',
  5432: 'PostgreSQL',
  5672: 'RabbitMQ',
  6379: 'Redis',
  9092: 'Kafka',
  9200: 'Elasticsearch',
  11211: 'Memcached',
  27017: 'MongoDB',
};
const OFFLINE = /EAI_AGAIN|ENETUNREACH|Temporary failure in name resolution|Network is unreachable/;
const PLANS_A_FASTER_CHECK = /\b(?:hangs?|hanging|time[sd]? ?outs?|deadlocks?)\b/i;

/** The words of a line that could be paths of files. */
export function pathsNamedIn(line: string): string[] {
  return line
    .split(/[\s'"`‘’()[\]{}<>,;:=|&]+/)
    .map((word) => word.replace(/^\.\//, '').replace(/[.!?]+$/, ''))
    .filter((word) => /[./]/.test(word) && /\w/.test(word));
}

const mentions = (text: string, name: string): boolean =>
  text
    .toLowerCase()
    .split(/[^\w+-]+/)
    .includes(name.toLowerCase());

function missingFile(line: string, { unsharedFile }: Surroundings): EnvironmentFault | undefined {
  if (DOTENV_NOTICE.test(line)) return undefined;
  const file = pathsNamedIn(line)
    .map(unsharedFile)
    .find((one) => one && (one.isEnvFile || MISSING.test(line)));
  return file && { kind: 'file', name: file.path };
}

function missingVariable(line: string, around: Surroundings): EnvironmentFault | undefined {
  // A name such as DEBUG or PORT is also an ordinary word of a log.
  const name = line
    .match(UNSET.test(line) ? /\b[A-Z][A-Z\d_]+\b/g : /\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b/g)
    ?.find((word) => around.unsharedVariables.has(word) && !mentions(around.plannedWork, word));
  return name === undefined
    ? undefined
    : { kind: 'variable', name, file: around.unsharedVariables.get(name) };
}

function missingProgram(line: string, { plannedWork }: Surroundings): EnvironmentFault | undefined {
  const name = PROGRAM_NOT_FOUND.map((pattern) => pattern.exec(line)?.[1]).find(Boolean);
  // "Error: not found" is a program's own message.
  const isProgram = name !== undefined && !/(?:error|exception|^\d+)$/i.test(name);
  return isProgram && !mentions(plannedWork, name) ? { kind: 'program', name } : undefined;
}

function missingService(line: string): EnvironmentFault | undefined {
  const port = REFUSED.test(line) ? line.match(/\b\d{4,5}\b/g)?.find((one) => one in SERVICES) : undefined;
  return port === undefined ? undefined : { kind: 'service', name: `${SERVICES[port]} on port ${port}` };
}

/** Returns the fault that a failure points to. The caller decides whether the evidence is enough to stop for. */
export function findEnvironmentFault(
  { command, excerpt, timedOut, sandboxHint, failedTests = [] }: FailedCommand,
  around: Surroundings,
): EnvironmentFault | undefined {
  if (timedOut)
    return PLANS_A_FASTER_CHECK.test(around.plannedWork) ? undefined : { kind: 'timeout', name: '' };
  const titles = failedTests
    .map((name) => name.split(' > ').at(-1) ?? name)
    .filter((title) => / /.test(title));
  const lines = excerpt
    .split('\n')
    .filter((line) => line.trim() !== '' && !titles.some((title) => line.includes(title)));
  const firstIn = (
    some: readonly string[],
    find: (line: string, around: Surroundings) => EnvironmentFault | undefined,
  ): EnvironmentFault | undefined => {
    for (const line of some) {
      const fault = find(line, around);
      if (fault) return { ...fault, line: oneLine(line, 300) };
    }
    return undefined;
  };
  const matching = (pattern: RegExp, kind: EnvironmentFault['kind']) => (line: string) =>
    pattern.test(line) ? { kind, name: '' } : undefined;
  return (
    firstIn(lines, missingFile) ??
    missingFile(command, around) ??
    firstIn(lines, missingVariable) ??
    (sandboxHint === undefined ? undefined : { kind: 'sandbox', name: sandboxHint }) ??
    firstIn(lines, matching(NEEDS_TERMINAL, 'terminal')) ??
    firstIn(lines.slice(-LAST_LINES), missingProgram) ??
    firstIn(lines, missingService) ??
    firstIn(lines, matching(OFFLINE, 'network'))
  );
}
