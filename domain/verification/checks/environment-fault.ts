// Recognises failures that come from the machine and not from the code. No agent can fix them.
import { oneLine } from '../../text.ts';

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
  /** The names of the failed tests. An error that is mentioned only in a test's name is ignored. */
  failedTests?: readonly string[];
}

/** What is known about the worktree in which a command ran. */
export interface FaultContext {
  /** If the user's checkout has this ignored file and the worktree does not, returns its path in the repository. */
  unsharedFile(path: string): { path: string; isEnvFile: boolean } | undefined;
  /** The variables that only such a file sets, each with its file. */
  unsharedVariables: ReadonlyMap<string, string>;
  /** The text of the open tasks, one of which may be meant to fix the fault. */
  plannedWork: string;
  /**
   * The command has passed on this code before, so a missing server is not one that a task has yet to write.
   */
  passedBefore?: boolean;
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
  /\bspawn(?:Sync)? ([\w.+-]+) ENOENT/,
  // These two are lint-staged's.
  /✖ ([\w.+-]+) .*\(ENOENT\)/,
  /Task failed to spawn: ([\w.+-]+)/,
];
/** A missing program ends a command, and only a package manager's report comes after it. */
const LAST_LINES = 15;
const REFUSED = /ECONNREFUSED|Connection (?:to .* )?refused|Can't connect to|Can't reach database/i;
/**
 * The default ports of well-known services. Any other port may belong to a server that a task has yet to
 * write.
 */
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

const ABOUT_THE_CHECK = /\b(?:tests?|suite|CI)\b/i;
const ABOUT_INSTALLING =
  /\b(?:missing|undeclared)\b.*\bdependenc|\bdependenc.*\bmissing|\b(?:clean|fresh) install/i;

/** Whether a line of the planned work is about the check, and also about the fault. */
function plansToRepairCheck({ plannedWork }: FaultContext, isAboutFault: (line: string) => boolean): boolean {
  return plannedWork.split('\n').some((line) => ABOUT_THE_CHECK.test(line) && isAboutFault(line));
}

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

function missingFile(line: string, context: FaultContext): EnvironmentFault | undefined {
  if (DOTENV_NOTICE.test(line)) return undefined;
  const file = pathsNamedIn(line)
    .map(context.unsharedFile)
    .find((one) => one && (one.isEnvFile || MISSING.test(line)));
  return file && !plansToDoWithout(file.path, context) ? { kind: 'file', name: file.path } : undefined;
}

function plansToDoWithout(path: string, context: FaultContext): boolean {
  const namesFile = (line: string): boolean =>
    pathsNamedIn(line).some((word) => `/${path}`.endsWith(`/${word}`));
  return plansToRepairCheck(context, namesFile);
}

function missingVariable(line: string, context: FaultContext): EnvironmentFault | undefined {
  // A name such as DEBUG or PORT is also an ordinary word of a log.
  const name = line
    .match(UNSET.test(line) ? /\b[A-Z][A-Z\d_]+\b/g : /\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b/g)
    ?.find((word) => context.unsharedVariables.has(word) && !mentions(context.plannedWork, word));
  const file = context.unsharedVariables.get(name ?? '');
  return name && file && !plansToDoWithout(file, context) ? { kind: 'variable', name, file } : undefined;
}

function missingProgram(line: string, context: FaultContext): EnvironmentFault | undefined {
  const name = PROGRAM_NOT_FOUND.map((pattern) => pattern.exec(line)?.[1]).find(Boolean);
  // "Error: not found" is a program's own message, and ".env: not found" is about a file.
  const isProgram = name !== undefined && !/(?:error|exception|^\d+)$|^\./i.test(name);
  if (!isProgram || mentions(context.plannedWork, name)) return undefined;
  return plansToRepairCheck(context, (text) => ABOUT_INSTALLING.test(text))
    ? undefined
    : { kind: 'program', name };
}

function missingService(line: string, { passedBefore }: FaultContext): EnvironmentFault | undefined {
  if (!REFUSED.test(line)) return undefined;
  const ports: string[] = line.match(/\b\d{4,5}\b/g) ?? [];
  const known = ports.find((one) => one in SERVICES);
  if (known) return { kind: 'service', name: `${SERVICES[known]} on port ${known}` };
  return passedBefore ? { kind: 'service', name: 'a server' } : undefined;
}

/** Returns the fault that a failure points to. The caller decides whether the evidence is enough to stop for. */
export function findEnvironmentFault(
  { command, excerpt, timedOut, sandboxHint, failedTests = [] }: FailedCommand,
  context: FaultContext,
): EnvironmentFault | undefined {
  if (timedOut)
    return PLANS_A_FASTER_CHECK.test(context.plannedWork) ? undefined : { kind: 'timeout', name: '' };
  const titles = failedTests
    .map((name) => name.split(' > ').at(-1) ?? name)
    .filter((title) => / /.test(title));
  const lines = excerpt
    .split('\n')
    .filter((line) => line.trim() !== '' && !titles.some((title) => line.includes(title)));
  const firstIn = (
    some: readonly string[],
    find: (line: string, context: FaultContext) => EnvironmentFault | undefined,
  ): EnvironmentFault | undefined => {
    for (const line of some) {
      const fault = find(line, context);
      if (fault) return { ...fault, line: oneLine(line, 300) };
    }
    return undefined;
  };
  const matching = (pattern: RegExp, kind: EnvironmentFault['kind']) => (line: string) =>
    pattern.test(line) ? { kind, name: '' } : undefined;
  return (
    firstIn(lines, missingFile) ??
    missingFile(command, context) ??
    firstIn(lines, missingVariable) ??
    (sandboxHint === undefined ? undefined : { kind: 'sandbox', name: sandboxHint }) ??
    firstIn(lines, matching(NEEDS_TERMINAL, 'terminal')) ??
    firstIn(lines.slice(-LAST_LINES), missingProgram) ??
    firstIn(lines, missingService) ??
    firstIn(lines, matching(OFFLINE, 'network'))
  );
}
