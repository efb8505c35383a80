import type { Task } from '../plan/task.ts';
import { oneLine } from '../text.ts';
import { withoutClosingKeywords } from './closing-keywords.ts';
import { CONVENTIONAL_SUBJECT, type CommitConvention, USUAL_TYPES } from './convention.ts';

/** What a commit is about. */
export interface CommitTopic {
  /** The tasks' ids, or `plan` for a commit that lands no task. */
  id: string;
  title: string;
  /** The subject in a project without a convention. */
  plain: string;
  type: string;
  /** The user wrote the title, so it may keep a keyword that closes an issue. An agent's title never does. */
  isUsers?: boolean;
}

const TYPE_BY_TITLE: [string, RegExp][] = [
  ['fix', /^(?:fix|repair|correct|resolve|prevent|stop)\b|\bbug\b/i],
  ['docs', /^document\b|^(?:\w+ ){0,3}(?:readme|docs|documentation|changelog)\b/i],
  ['test', /^test\b|^(?:add|write) (?:\w+ ){0,2}tests\b/i],
  ['refactor', /^(?:refactor|rename|extract|move|simplify|split)\b/i],
  ['perf', /^(?:speed up|optimi[sz]e)\b/i],
  ['chore', /^(?:bump|upgrade|clean up)\b/i],
];

/** `labels` has each task's prefix in a plain subject, such as `T1: `. */
export function topicOfTasks(
  tasks: readonly Pick<Task, 'id' | 'title'>[],
  labels: readonly string[],
): CommitTopic {
  const title = tasks.map((task) => task.title).join('; ');
  return {
    id: tasks.map(({ id }) => id).join(', '),
    title,
    plain: tasks.map((task, index) => `${labels[index]}${task.title}`).join('; '),
    type: TYPE_BY_TITLE.find(([, pattern]) => pattern.test(title))?.[0] ?? 'feat',
  };
}

/** The topic of a commit that lands no task, such as an edit to the plan. */
export const topicOfBookkeeping = (title: string): CommitTopic => ({
  id: 'plan',
  title,
  plain: title,
  type: 'chore',
});

function allowedType({ types }: CommitConvention, wanted: string, fallback: string): string {
  const allowed = types.length > 0 ? types : USUAL_TYPES;
  return [wanted, fallback, 'chore'].find((type) => allowed.includes(type)) ?? allowed[0] ?? fallback;
}

function inCase(description: string, capitalized: boolean): string {
  if (capitalized) return description.replace(/^\p{Ll}/u, (letter) => letter.toUpperCase());
  // A name such as API, OAuth or S3 keeps its capitals. commitlint accepts that only in quotes.
  const name = /^\p{Lu}[^\s`]*[\p{Lu}\d][^\s`]*/u;
  return name.test(description)
    ? description.replace(name, '`$&`')
    : description.replace(/^\p{Lu}/u, (letter) => letter.toLowerCase());
}

function conventionalSubject(convention: CommitConvention, topic: CommitTopic, text: string): string {
  const [, given = '', givenScope, rest] = CONVENTIONAL_SUBJECT.exec(text) ?? [];
  const isConventional = rest !== undefined && [...USUAL_TYPES, ...convention.types].includes(given);
  const type = allowedType(convention, isConventional ? given : topic.type, topic.type);
  const scope = (isConventional && givenScope) || convention.scope;
  const breaking = isConventional && text.includes('!: ') ? '!' : '';
  const description = inCase(isConventional ? rest : text, convention.capitalized).replace(/[\s.]+$/, '');
  return `${type}${scope ? `(${scope})` : ''}${breaking}: ${description}`;
}

export interface SubjectChoice {
  convention: CommitConvention;
  /** The `commit_template` setting. It overrides the builder's suggestion. */
  template: string | null;
  suggested?: string;
}

export function subjectOf(topic: CommitTopic, { convention, template, suggested }: SubjectChoice): string {
  const title = topic.isUsers ? topic.title : withoutClosingKeywords(topic.title);
  if (template !== null) {
    const values: Record<string, string> = {
      id: topic.id,
      title: convention.conventional ? inCase(title, convention.capitalized) : title,
      type: allowedType(convention, topic.type, topic.type),
    };
    return oneLine(
      template.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole),
      convention.maxLength,
    );
  }
  const subject = convention.conventional
    ? conventionalSubject(convention, topic, oneLine(suggested || topic.title, 1000))
    : suggested || topic.plain;
  return oneLine(
    topic.isUsers && !suggested ? subject : withoutClosingKeywords(subject),
    convention.maxLength,
  );
}
