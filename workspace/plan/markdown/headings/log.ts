import type { PlanStatus } from '../../../../domain/plan/task.ts';
import { oneLine } from '../../../../domain/text.ts';
import type { StatedStatus } from '../../fields/status-words.ts';
import { timestamp } from '../../progress.ts';
import { numberOf, referenceKey } from '../syntax/fields.ts';
import { hasUsualPrefix } from '../syntax/labels.ts';

const VERBS: [StatedStatus, string][] = [
  ['done', 'completed?|done|finished|passed'],
  ['skipped', 'skipped'],
  ['blocked', 'blocked'],
  ['todo', 'reopened|reverted'],
  ['started', 'started|starting|in[ _-]progress'],
];
const VERB = VERBS.map(([, words]) => words).join('|');
const NUMBER = String.raw`\d+(?:\.\d+)*[a-z]?\b`;
const TASKS = `(?:tasks?|story|us|t)[ #-]{0,2}(${NUMBER}(?:(?:, ?(?:and )?| and | ?& ?|-|–)(?:task[ #-]?)?${NUMBER}(?! (?!and |are |done|complete|finished)[a-z]))*)`;
/** Matches a time, date or iteration number at the start of a log line. */
const PREAMBLE =
  /^(?:\[[^\]]*\d[^\]]*\]|iteration \d+|(?:mon|tue|wed|thu|fri|sat|sun) \w{3} [\d :]+(?:[a-z]{3,4} )?\d{4}|\d[\d:./TZ+-]*|[ap]m\b|utc\b|[^\p{L}\p{N}✅✓✔[])+/iu;

/** "Completed: Task 3 - …", "[DONE] Task 3", "✅ Task 3". */
const VERB_FIRST = new RegExp(String.raw`^(?:\[?(${VERB}|x|[✅✓✔])\]?[^\p{L}\p{N}]{0,5}){1,2}${TASKS}`, 'iu');
/** "Task 3 completed", "Task 3 is done: …". */
const VERB_NEXT = new RegExp(
  String.raw`^${TASKS}(?:\W{1,4}|\W+(?:is|are|was|has been) )(${VERB})\b(?:$|\W{2}|[.:,;!]| (?:successfully|on|at|in|and|with)\b)`,
  'iu',
);
/**
 * "Task 3: a title — COMPLETED (a date)". Punctuation must precede the verb, so the same word in a title does
 * not match.
 */
const VERB_LAST = new RegExp(
  String.raw`^${TASKS}.*?(?:(?:[—–|:[(]| -)\W{0,4}(${VERB})|([✅✓✔]))\W{0,3}(?:\([^()]*\)|[\d :/-]+)?\W*$`,
  'iu',
);
/** "Completed: Task BUG-3 - …", for a task whose number alone does not name it. */
const OTHER_PREFIX = new RegExp(
  String.raw`^\[?(${VERB})\W{1,4}(?:task )?(\p{L}[\p{L}\p{M}\d-]*?[ -]?#?\d+(?:[.-]\d+)*[a-z]?)(?:$|:? [—–-] |: )(.*)`,
  'iu',
);
const NAMES_TASK = new RegExp(`^${TASKS}`, 'iu');
const STATUS_LINE = new RegExp(String.raw`^status\W+(${VERB})\b`, 'iu');

function meaningOfVerb(verb: string): StatedStatus {
  return VERBS.find(([, words]) => new RegExp(`^(?:${words})$`, 'i').test(verb))?.[0] ?? 'done';
}

function numbersIn(list: string): string[] {
  const [, from, to] = /^(\d+)[-–](\d+)$/.exec(list) ?? [];
  const length = Number(to) - Number(from) + 1;
  if (length > 1 && length <= 200) return Array.from({ length }, (_, step) => String(Number(from) + step));
  const numbers = list.match(new RegExp(NUMBER, 'gi')) ?? [];
  return (/[-–]\d/.test(list.replace(/task-/gi, '')) ? numbers.slice(0, 1) : numbers).map(numberOf);
}

const UNFINISHED =
  /^\W*(?:partial|part \d|partly|slice)|\((?:partial|partly|incomplete|not (?:done|finished))/i;

export interface LogEntry {
  line: number;
  number: string;
  meaning: StatedStatus;
  /** The words after the number, which may be the task's title. */
  words: string;
  /** The line has the form `[time] Completed: Task 1 - Title`, so `words` is the task's title. */
  formal: boolean;
}

/**
 * Extracts the task statuses from a progress log, in order. The log is free text, so several phrasings are
 * recognised.
 */
export function readLog(log: string): LogEntry[] {
  const entries: LogEntry[] = [];
  let subject: string | undefined;
  let fenced = false;
  for (const [index, raw] of log.split(/\r\n?|\n/).entries()) {
    // A dated line ends any open code fence, so that an unclosed fence cannot hide the entries that ralph
    // appends.
    fenced = /^\s*(?:```|~~~)/.test(raw) ? !fenced : fenced && !/^\[\d{4}-/.test(raw);
    if (fenced) continue;
    const line = raw.slice(0, 500).replace(/[*`]/g, '').replace(PREAMBLE, '').trim();
    const first = VERB_FIRST.exec(line);
    const [, otherVerb, label, title = ''] = (!first && OTHER_PREFIX.exec(line)) || [];
    if (otherVerb && label && !UNFINISHED.test(title))
      entries.push({
        line: index + 1,
        number: referenceKey(label),
        meaning: meaningOfVerb(otherVerb),
        words: title,
        formal: false,
      });
    const later = first ? null : (VERB_NEXT.exec(line) ?? VERB_LAST.exec(line));
    const [list, verb] = first
      ? [first[2], first[1]]
      : later
        ? [later[1], later[2] ?? later[3]]
        : [subject, STATUS_LINE.exec(line)?.[1]];
    subject = NAMES_TASK.exec(line)?.[1] ?? (/^\s*#/.test(raw) || first ? undefined : subject);
    const rest = first ? line.slice(first[0].length) : '';
    if (!list || !verb || UNFINISHED.test(rest)) continue;
    const words = rest.replace(/^[\s:—–-]+/, '');
    const formal = /^\W*\d{4}-[^\]]*\] \w+: Task \S+ - /.test(raw);
    const meaning = meaningOfVerb(verb);
    entries.push(...numbersIn(list).map((number) => ({ line: index + 1, number, meaning, words, formal })));
  }
  return entries;
}

const STATUS_VERBS: Record<PlanStatus, string> = {
  done: 'Completed',
  skipped: 'Skipped',
  blocked: 'Blocked',
  todo: 'Reopened',
};

/** Formats the log line that records a task's status. */
export function logLine(label: string, title: string, status: PlanStatus): string {
  return `[${timestamp(new Date())}] ${STATUS_VERBS[status]}: Task ${hasUsualPrefix(label) ? referenceKey(label) : label} - ${oneLine(title)}`;
}
