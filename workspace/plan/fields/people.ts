import { isSettled, type Problem, type Task, warningAt } from '../../../domain/plan/task.ts';
import { PERSON_BLOCKERS } from '../../../domain/reporting/labels.ts';
import { oneLine } from '../../../domain/text.ts';
import type { ParsedPlan } from '../format.ts';
import { involvesPerson, ownersIn, personNamedBy } from './people-named.ts';

const anyOf = (patterns: readonly string[], flags: string): RegExp => new RegExp(patterns.join('|'), flags);

const PERSON =
  '(?:manual(?:ly|mente)?|human|by hand|(?:手动|手動|人工|수동)(?: ?(?:設定|作業|対応|確認|操作|设置|配置|执行|验证|测试|설정|작업|확인))?|вручную|manuell|manuel(?:le)?)';
const CHECK =
  '(?:(?:smoke|browser|ui|e2e|visual|device|acceptance|end-to-end) )?(?:checks?|test(?:s|ing)?|verif(?:y|ication)|validation|qa|review|inspection|walk-?through|approval|sign-?off)';
const WORK = `(?:${CHECK}|steps?|tasks?|actions?|set-?up|input|gate|decision|only|required|needed)`;

/** Matches a tag such as "(manual)", "[HUMAN]", "(user action)" or "(needs a person)". */
const TAG = anyOf(
  [
    String.raw`[(\[（【] ?(?:${PERSON}(?:[ -]${WORK})*|(?:user|owner|operator)(?:[ -](?:action|task|step|only|required|to do))+) ?(?:[)\]）】]|[:,;—–]| - )`,
    String.raw`[(\[](?:needs?|requires?|for|(?:done )?by)[ -](?:an? |the )?(?:human|person|manual|user(?= approval| action| review| sign))(?:[ -]${WORK})?[)\]]`,
    String.raw`[(\[](?:done )?by the user[)\]]|(?:^| )[@#](?:human|manual)(?: |$)`,
    `^(?:${PERSON}(?:[ -]${WORK})*|(?:user|owner|operator) (?:action|task|step)(?: required)?) ?(?:[:：]|[—–-] )`,
    ` [—–-] ${PERSON}(?: ${WORK})*$`,
  ],
  'iu',
);
/** These words are common in the names of features, so they are tags only in capitals. */
const CAPITALISED_TAG =
  /[([](?:USER|YOU|OWNER|OPERATOR)[)\]]|^(?:USER|YOU|OWNER|OPERATOR) ?(?::|[—–-] )|^(?:MANUAL|HUMAN) \p{L}\p{Ll}/u;
/** Matches "Manually test the form" and "Manual check of phase 2", but not "Manual review queue". */
const MANUAL_CHECK = anyOf(
  [
    '^manually (?:smoke[ -])?(?:test|verify|check|confirm|review|inspect|validate|trace|try|walk|click)\\b',
    `^(?:(?:final|perform|do|run) (?:an? )?)?(?:manual|human) ${CHECK}(?:$| ?[:(,.—–-]| (?:of|on|in|with|that|by|for|against|across|pass)\\b)`,
    '^(?:test|verify|check|confirm)\\b.* (?:manually|by hand)\\.?$',
    '\\buser manual verification\\b',
    '^(?:get|obtain|wait for|await) (?:the )?(?:user|human|owner|stakeholder)(?:.s)? (?:approval|sign-?off|review)(?:$|\\.| (?:of|on|for)\\b)',
    '^(?:手动|人工|手動|수동) ?(?:验证|测试|验收|確認|テスト|테스트|검증)',
  ],
  'iu',
);
const SECTION = anyOf(
  [
    String.raw`^(?:(?:manual|human)(?: (?:& |and |/ )?${WORK})+(?: checklist)?|manual|user (?:actions?|tasks?) (?:required|needed)|(?:tasks )?for (?:a |the )?(?:humans?|person)|for the user|(?:needs|requires) (?:a )?(?:human|person)(?: ${WORK})?)(?: ?\(.*\))?$`,
    '^(?:手动|人工|手動|수동) ?(?:验证|测试|验收|確認|テスト|테스트|검증)$',
  ],
  'iu',
);
const PERSON_AS_OWNER = /^@?(?:human|person|user|me|myself|you|manual)$/i;

const UNDECIDED = '(?:tb[dac]|to be (?:determined|decided|defined|planned)|待定|未定)';
const PLACEHOLDER = anyOf(
  [
    String.raw`^[(\[<]?(?:(?:more |other |remaining )?(?:tasks?|details|items|steps) )?${UNDECIDED}(?:[)\]>.]*$| ?[:(,)\]—–-]| (?:after|once|when|pending|based on|during|later)\b)`,
    String.raw`[(\[]${UNDECIDED}[)\]]$|(?::| [—–-]) ${UNDECIDED}\.?$`,
    String.raw`^[(\[<]?(?:placeholder|(?:to[ -]?do|fixme)[.…]*|\.{3}|…|\?{2,})[)\]>]?$|^[\[<](?:task )?(?:name|title|description)[\]>]$`,
  ],
  'iu',
);
const ONLY_UNDECIDED = new RegExp(String.raw`^[\s*_(-]*${UNDECIDED}[\s*_).]*$`, 'iu');

/** Whether a status is "TBD" or the like, perhaps with a sign or a remark. */
export const isUndecidedStatus = (status: string): boolean =>
  ONLY_UNDECIDED.test(status.slice(0, 100).replace(/^\P{L}+|[`?]| ?\(.*/gu, ''));

/** The fields of a task that has such a status. */
export const UNDECIDED_STATUS = {
  needsPerson: 'placeholder',
  blocker: 'a placeholder: set its status to "todo" when it is ready',
} as const;

/** Removes code spans, emphasis, emoji, spec-kit's `[P]`, and a label such as "Task:" or "Phase 3:". */
function wordsOf(text: string): string {
  return text
    .slice(0, 400)
    .replace(/`[^`]*`/g, 'code')
    .replace(/[*_\p{Extended_Pictographic}]|\ufe0f|\u200d/gu, '')
    .trim()
    .replace(/^(?:\[(?:P|US\d+)\] *)+/, '')
    .replace(/^(?:- )?(?:(?:task|phase|step|stage) ?[\d.]* ?[:—–-]|\d[\d.]*\)?) +/i, '')
    .replace(/[:：]$/, '');
}

const hasTag = (words: string): boolean => TAG.test(words) || CAPITALISED_TAG.test(words);

/** Whether the text of a task or step says that a person must do it. */
export function namesPerson(text: string): boolean {
  const words = wordsOf(text);
  return hasTag(words) || MANUAL_CHECK.test(words) || involvesPerson(words);
}

function needOf({ title, section, description }: Task): Task['needsPerson'] {
  const headings = section.split(' › ').map(wordsOf);
  if (namesPerson(title) || ownersIn(description).some((owner) => PERSON_AS_OWNER.test(owner)))
    return 'manual';
  if (headings.some((heading) => SECTION.test(heading) || hasTag(heading))) return 'manual';
  return PLACEHOLDER.test(wordsOf(title)) || ONLY_UNDECIDED.test(description.slice(0, 100))
    ? 'placeholder'
    : undefined;
}

/** Warns once about the open tasks that name a person. They still run, because the name is often only an assignee. */
function tasksNamingPeople(tasks: readonly Task[]): Problem[] {
  const [first, ...others] = tasks.flatMap((task) => {
    const name = task.status === 'todo' && personNamedBy(wordsOf(task.title), task.description);
    return name ? { task, name } : [];
  });
  if (!first) return [];
  const more = others.length > 0 ? ` (${others.length} more like it)` : '';
  const message = `this task names ${oneLine(first.name, 40)}, but an agent will do it; add "(manual)" to its title if it is for a person${more}`;
  return [warningAt(first.task, message)];
}

/** Blocks the open tasks that no agent should start: those meant for a person, and placeholders such as "TBD". */
export function blockTasksForPeople(plan: ParsedPlan): ParsedPlan {
  const needs = new Map<string, Task['needsPerson']>();
  const undecided = new Set(
    plan.tasks.flatMap(({ id, blocker }) => (blocker === UNDECIDED_STATUS.blocker ? id : [])),
  );
  for (const task of plan.tasks) {
    const inherited = needs.get(task.parentId ?? '') === 'manual' ? 'manual' : undefined;
    const need = task.needsPerson ?? needOf(task) ?? inherited;
    if (!need) continue;
    needs.set(task.id, need);
    task.needsPerson = need;
    // A failing check reopens a done task for an agent, which must not happen to a person's task.
    task.verify = null;
    if (task.status !== 'todo' && task.status !== 'blocked') continue;
    task.status = 'blocked';
    task.started = false;
    if (undecided.has(task.id)) continue;
    task.blocker =
      need === 'manual'
        ? `${PERSON_BLOCKERS.manual}: do it, then ${plan.howToMarkDone ?? 'mark it done'}`
        : `${PERSON_BLOCKERS.placeholder}: write what is to be done`;
  }
  return {
    ...plan,
    problems: [...plan.problems, ...tasksNamingPeople(plan.tasks)],
    // The task's own words block it, so the plan needs no "blocked" mark.
    mark: (marks) =>
      plan.mark(
        marks
          // Only the author replaces a status such as "TBD" with one that lets the task run.
          .filter((mark) => isSettled(mark) || !undecided.has(mark.taskId))
          .map((mark) =>
            mark.status === 'blocked' && needs.has(mark.taskId) ? { ...mark, status: 'todo' } : mark,
          ),
      ),
  };
}
