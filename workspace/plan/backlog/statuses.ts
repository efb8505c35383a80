import type { PlanStatus } from '../../../domain/plan/task.ts';
import type { PlanToolSettings } from '../../../domain/run/spec.ts';
import { normalizeKey, parseStatusWord, type StatedStatus } from '../fields/status-words.ts';

const DEFAULT_STATUSES = ['To Do', 'In Progress', 'Done'];
const FALLBACK_WORDS = { skipped: 'Skipped', blocked: 'Blocked' };

/** The statuses of a Backlog.md board. They are the project's own words, in the order of the board's columns. */
export class BoardStatuses {
  private readonly columns: string[];
  private readonly initial: string;
  private readonly done: string;

  constructor(config: PlanToolSettings['backlog']) {
    this.columns = config?.statuses.length ? config.statuses : DEFAULT_STATUSES;
    const named = (meaning: StatedStatus): string[] =>
      this.columns.filter((word) => parseStatusWord(word) === meaning);
    // Backlog.md takes the last column for "done", but projects add columns such as "Won't do" after that.
    this.done = named('done').at(-1) ?? this.columns.findLast((word) => !parseStatusWord(word)) ?? 'Done';
    const initial = this.columns.find((word) => word === config?.defaultStatus && !/^draft$/i.test(word));
    this.initial = initial ?? named('todo')[0] ?? this.columns[0] ?? 'To Do';
  }

  /** Returns undefined for a status that may not mean open work, such as "In Review" or "Draft". */
  meaningOf(word: string): StatedStatus | undefined {
    const key = normalizeKey(word);
    if (key === normalizeKey(this.done)) return 'done';
    if (key === '' || key === normalizeKey(this.initial)) return 'todo';
    if (/review/.test(key)) return undefined;
    const isMiddleOfThree = this.columns.length === 3 && key === normalizeKey(this.columns[1] ?? '');
    return parseStatusWord(word) ?? (isMiddleOfThree ? 'started' : undefined);
  }

  wordFor(status: PlanStatus): string {
    if (status === 'todo' || status === 'done') return status === 'done' ? this.done : this.initial;
    return this.columns.find((word) => this.meaningOf(word) === status) ?? FALLBACK_WORDS[status];
  }
}
