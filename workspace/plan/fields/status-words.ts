import type { PlanStatus } from '../../../domain/plan/task.ts';

/** A status as a plan can state it. `started` is a `todo` task that is in progress. */
export type StatedStatus = PlanStatus | 'started';

/** The words that plans use for a status. */
const WORDS: Record<StatedStatus, string[]> = {
  todo: [
    'todo',
    'pending',
    'open',
    'notstarted',
    'new',
    'ready',
    'backlog',
    'planned',
    'incomplete',
    'queued',
    ...'notdone unstarted pendiente pendente offen àfaire 待办 待开始 未开始 未完成 未着手 未完了 대기'.split(
      ' ',
    ),
  ],
  started: [
    'inprogress',
    'started',
    'doing',
    'active',
    'running',
    'wip',
    'review',
    'inreview',
    ...'partial enprogreso encurso emandamento encours inarbeit вработе 进行中 進行中 진행중'.split(' '),
  ],
  done: [
    'done',
    'completed',
    'complete',
    'passed',
    'passing',
    'finished',
    'closed',
    'implemented',
    'resolved',
    'merged',
    'shipped',
    ...'fixed verified hecho completado completada concluído concluída feito erledigt fertig terminé fait готово выполнено 完成 已完成 完了 実装済み 완료'.split(
      ' ',
    ),
  ],
  skipped: ['skipped', 'skip', 'cancelled', 'canceled', 'deferred', 'wontfix', 'wontdo'],
  blocked: ['blocked', 'failed', 'onhold'],
};

const MEANINGS = new Map(
  Object.entries(WORDS).flatMap(([meaning, words]) =>
    words.map((word) => [word, meaning as StatedStatus] as const),
  ),
);

/** Removes case and punctuation from a name, so that `depends_on` equals `dependsOn`. */
export function normalizeKey(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}

export function parseStatusWord(word: string): StatedStatus | undefined {
  return MEANINGS.get(normalizeKey(word));
}

export function statusFields(meaning: StatedStatus): { status: PlanStatus; started: boolean } {
  return { status: meaning === 'started' ? 'todo' : meaning, started: meaning === 'started' };
}

export const STATUS_HELP = 'use todo, in_progress, done, blocked or skipped';

/**
 * Chooses the word to write for a status, matching the vocabulary and letter case that the plan already uses.
 */
export function chooseStatusWord(
  status: PlanStatus,
  used: readonly string[],
  usual: Partial<Record<PlanStatus, string>> = {},
): string {
  const own = used.find((word) => parseStatusWord(word) === status && normalizeKey(word) !== 'failed');
  if (own) return own;
  const says = (name: string): boolean => used.some((word) => normalizeKey(word) === name);
  const paired = {
    done: says('pending') ? 'completed' : 'done',
    todo: says('completed') ? 'pending' : 'todo',
  };
  const word = usual[status] ?? (status === 'done' || status === 'todo' ? paired[status] : status);
  const sample = used.find(parseStatusWord) ?? '';
  if (/^\P{Ll}*\p{Lu}\P{Ll}*$/u.test(sample)) return word.toUpperCase();
  return /^\p{Lu}/u.test(sample) ? word.charAt(0).toUpperCase() + word.slice(1) : word;
}
