export const CATEGORIES = [
  'transient',
  'implementation_error',
  'validation_mismatch',
  'task_ambiguity',
  'dependency_missing',
  'environment_issue',
] as const;
export type Category = (typeof CATEGORIES)[number];

export const MAX_PARTS = 3;

export interface Subtask {
  title: string;
  notes: string;
}

/**
 * A read-only agent's opinion of why a task keeps failing. It has no command, because ralph never runs one
 * from a diagnosis.
 */
export interface Diagnosis {
  category: Category;
  confidence: 'high' | 'medium' | 'low';
  summary: string;
  /** For the next attempt's prompt. */
  guidance: string | null;
  /** A question that only a person can answer. */
  question: string | null;
  /** Text to add to the task's description. */
  clarification: string | null;
  parts: Subtask[];
}

/** What each remedy does, to complete "ralph will…". */
export const REMEDIES = {
  retry: 'try again with guidance',
  restart: 'start again from a clean tree',
  redo_setup: 'run set-up again in a new worktree and retry',
  split: 'split the task into smaller ones',
  reframe: 'add a clarification to the task',
  block: 'mark the task blocked in the plan',
  ask: 'ask you',
  give_up: 'set the task aside',
} as const;
export type Remedy = keyof typeof REMEDIES;

export const changesPlan = (remedy: Remedy): boolean => ['split', 'reframe', 'block'].includes(remedy);
export const takesAttempt = (remedy: Remedy): boolean => ['retry', 'restart', 'redo_setup'].includes(remedy);

/** For each cause, the remedies in the order in which they are tried. None is tried twice. */
const PLAYBOOK: Record<Category, Remedy[]> = {
  transient: ['retry', 'redo_setup'],
  implementation_error: ['retry', 'restart', 'split'],
  validation_mismatch: ['retry', 'ask', 'reframe'],
  task_ambiguity: ['ask', 'split', 'reframe', 'retry'],
  dependency_missing: ['block'],
  environment_issue: ['redo_setup', 'ask'],
};

export interface RemedyContext {
  tried: Remedy[];
  hasAttemptsLeft: boolean;
  splittable: boolean;
}

/**
 * Chooses the next untried remedy. With no attempts left, it prefers a remedy that needs no attempt.
 * Otherwise the remedy is kept until a person requeues the task.
 */
export function chooseRemedy(
  diagnosis: Diagnosis,
  { tried, hasAttemptsLeft, splittable }: RemedyContext,
): Remedy {
  const { category, confidence, parts, clarification, question } = diagnosis;
  const possible: Partial<Record<Remedy, boolean>> = {
    split: splittable && parts.length > 1,
    reframe: clarification !== null,
    ask: question !== null,
  };
  // A low-confidence diagnosis must not change the plan, or set aside a task that still has attempts.
  const listed =
    confidence === 'low' ? PLAYBOOK.implementation_error.filter(takesAttempt) : PLAYBOOK[category];
  const open = listed.filter((remedy) => !tried.includes(remedy) && possible[remedy] !== false);
  return open.find((remedy) => hasAttemptsLeft || !takesAttempt(remedy)) ?? open[0] ?? 'give_up';
}
