import { readPhaseName } from '../phases/names.ts';
import { TASK_WORD } from './labels.ts';
import { type Heading, type Outline, stripDecoration, titleOf } from './outline.ts';

/**
 * What a heading or label says about the list under it. `work` is to be done, `finished` was done,
 * `conditions` must hold before the work starts, and `background` explains or checks the work.
 */
export type SectionKind = 'work' | 'finished' | 'conditions' | 'background';
export type SectionKinds = Map<Heading | undefined, SectionKind | undefined>;

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join('|'), 'iu');

/** Matches a heading that ends like "Tasks", "Task list" or "Implementation plan". */
export const TASKS_TITLE = anyOf(
  `(?:${TASK_WORD}|steps|[ée]tap[ae]s|pass?os|schritte|to-?do|backlog|fixes|bugs|work items|implementation(?: plan)?)[sn]?(?: list| breakdown)?[^\\p{L}]*$`,
);
const OTHER_WORK = anyOf(
  String.raw`^(?:(?:immediate|next) actions|up next|action items|work ?(?:streams?|packages?|plan)|remaining|pending|outstanding|in progress|not started|(?:high|medium|low)[ -]priority|p[0-3]|epic|roadmap)\b`,
  '^(?:(?:implementation|task|to-?do|development|migration|execution|progress) )?checklist$',
  '^task ?:|^tasks(?:,| [&/] | and )|^(?:short|near|mid|medium|long)[ -]term (?:goals|objectives)',
  '^(?:work|next|now|open|changes|actions)$|待办|下一步|할 일|다음 단계|pendientes|pr[oó]ximos pass?os',
);
const FINISHED = anyOf(
  String.raw`[✅✓✔]|\[x\]|~~|已完成|完了(?!条件)|완료(?! ?(?:기준|조건))`,
  String.raw`(?:^[^\p{L}]*|[(\[:—–-] ?|recently |already )(?:completed|done|finished|resolved|shipped|implemented|fixed|archived?)\b(?! when)`,
  String.raw`\b(?:completed?|done|completad[oa]s?|conclu[ií]d[oa]s?|erledigt)[^\p{L}]*$`,
);
const CONDITIONS = anyOf(
  String.raw`^(?:\w+ (?:& |and |/ )?)?(?:pre-?req(?:uisite)?s|pre-?conditions|assumptions|entry criteria)(?:$| ?[(&/]| (?:and|for|before|to) | check)`,
  '^(?:start|trigger) conditions$|^(?:开始|開始|触发)?条件$',
  '^(?:conditions|pre-?requisites|条件)[:：] ?(?:(?:when |if )?(?:any|all|one) of |the following|以下)',
  '^before (?:(?:you|we) )?(?:start|begin)(?:n?ing)?$|^definition of ready',
  '^(?:external|third-party|upstream|technical) dependencies(?:$| \\()|^dependencies (?:&|and|/) (?:blockers|risks|assumptions)$',
  '^(?:pr[ée]-?r?requis(?:itos)?|requisitos previos|voraussetzungen|предварительные (?:условия|требования)|前置条件|先决条件|外部依赖|前提条件|(?:사전|전제) ?조건)$',
);
const BACKGROUND = anyOf(
  String.raw`\b(?:notes?|overview|summary|context|background|goals?|objectives?|purpose|scope|rationale|why|decisions?|risks?|questions|references?|resources|legend|conventions|rules|principles|guidelines|constraints|requirements|criteria|metrics|dependencies|depends|order|strategy|estimates?|timeline|log|history|learnings|files|file list|examples?|status|outcomes?|results?|verification|validation|checkpoint|checklist|acceptance|rollback)\b`,
  '目标|目標|说明|备注|概述|概要|背景|风险|验收|依赖|목표|개요|참고|objetivo|notas|цель',
);

const WORK_VERB =
  /^(?:add|build|change|clean|configure|convert|create|define|delete|deploy|document|extend|extract|fix|implement|initiali[sz]e|install|integrate|make|migrate|move|refactor|remove|rename|replace|rewrite|run|scaffold|set ?up|test|update|upgrade|verify|wire|write)\b/i;

/** Whether a text is an instruction such as "Add a basket", and not a statement or a name. */
export const beginsWithWork = (text: string): boolean => WORK_VERB.test(stripDecoration(text));

export function sectionKind(text: string): SectionKind | undefined {
  const start = text.slice(0, 200);
  const words = stripDecoration(start).replace(/^[\d.]+\)?\s+|\s*[:：]$/g, '');
  const isPhase = readPhaseName(start) !== undefined;
  if (!isPhase && CONDITIONS.test(words) && !beginsWithWork(words)) return 'conditions';
  if (FINISHED.test(start)) return 'finished';
  if (isPhase) return 'work';
  const withoutRemark = words.replace(/ ?[(（].*/, '');
  // "Privacy implementation" describes a design, and "Implementation" alone lists work.
  const namesTasks = TASKS_TITLE.test(withoutRemark) && !/. implementation$/i.test(withoutRemark);
  if (namesTasks || OTHER_WORK.test(withoutRemark)) return 'work';
  return BACKGROUND.test(words) ? 'background' : undefined;
}

/** The kind of each section. A heading that says nothing has its parent's kind, and the title has no kind. */
export function sectionKinds(outline: Outline): SectionKinds {
  const title = titleOf(outline);
  const kinds: SectionKinds = new Map();
  for (const heading of outline.headings) {
    const above = kinds.get(heading.parent);
    const own = heading === title ? undefined : sectionKind(heading.text);
    // "Tasks" under "Notes" is still a note, but phases are often listed under "Timeline" or "Order".
    const inherits =
      above === 'finished' ||
      (above === 'conditions' && own !== 'work') ||
      (above === 'background' && own === 'work' && !readPhaseName(heading.text));
    kinds.set(heading, inherits ? above : (own ?? above));
  }
  return kinds;
}
