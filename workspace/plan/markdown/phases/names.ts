import { TITLE_ID } from '../../identity.ts';
import { CHINESE_NUMBER, PHASE_WORD, withDigits } from '../syntax/labels.ts';
import { stripDecoration } from '../syntax/outline.ts';

/** A phase as a plan names it: "Phase II" has the word `phase` and the number `2`. */
export interface PhaseName {
  word: string;
  number: string;
}

const NUMBER_WORDS = 'zero one two three four five six seven eight nine ten'.split(' ');
const ROMAN = '- i ii iii iv v vi vii viii ix x xi xii'.split(' ');
const NUMBER = String.raw`(?:\d+(?:\.\d+)*[a-z]?|(?<=\s)(?:${NUMBER_WORDS.join('|')}|[ivx]{1,4}|[a-h]))(?![a-z\d])|${CHINESE_NUMBER}`;
const WORD_FIRST = new RegExp(String.raw`^(?:[\d.]+\)? +)?(${PHASE_WORD})[ #-]{0,2}(${NUMBER})(.*)`, 'iu');
const NUMBER_FIRST = new RegExp(
  String.raw`^(?:第 ?|제 ?)?(\d+|${CHINESE_NUMBER}) ?(阶段|階段|段階|フェーズ|단계|[周週](?![年期末])|주차)(.*)`,
  'u',
);

function normalizeNumber(text: string): string {
  const lower = text.toLowerCase();
  const index = Math.max(NUMBER_WORDS.indexOf(lower), ROMAN.indexOf(lower));
  return index >= 0 ? String(index) : withDigits(lower).replace(/^0+(?=\d)/, '');
}

/** Reads the name at the start of a text such as "Phase 2: Display". `rest` is the text after the name. */
export function readPhaseName(text: string): (PhaseName & { rest: string }) | undefined {
  const words = stripDecoration(text.slice(0, 300)).replace(/^M(?=\d{1,2}(?::| [—–-] ))/, 'Milestone ');
  const reversed = NUMBER_FIRST.exec(words);
  const [, word, number, rest = ''] = reversed
    ? ['', reversed[2], reversed[1], reversed[3]]
    : (WORD_FIRST.exec(words) ?? []);
  return word && number ? { word: word.toLowerCase(), number: normalizeNumber(number), rest } : undefined;
}

/** A key that is the same for every mention of a phase, or '' if the text does not begin with a phase's name. */
export function phaseKey(text: string): string {
  const name = readPhaseName(text);
  return name ? `${name.word} ${name.number}` : '';
}

const NEEDS =
  /(?:^\W*(?:this \w+ )?|[(|,;—–[] ?|\. | - )(?:depends(?: (?:up)?on)?|dependenc(?:y|ies)|dependent on|deps|blocked (?:by|on|until)|requires?|needs|pre-?req(?:uisite)?s?|(?:(?:starts?|runs?|only) )?after|waits? for|builds on|depende de|dépend de|abhängig von|зависит от|依赖|依存|前置条件)(?: ?[:：] ?| )(?=(.*))/giu;
const FILLER =
  /^(?:(?:the |successful )*completion of|completed?|finishing|all (?:of|tasks (?:in|of))|all|both) /i;
const PLURAL = new RegExp(`^(${PHASE_WORD})s(?= )`, 'iu');
const RANGE_END = /^ ?(?:[-–]|\.\.|to|through) ?(?:\p{L}+ )?(\d{1,3})\b/u;

/** Splits a list such as "T3, Phases 1 and 2" into the phases that it names and its other entries. */
export function splitPhaseReferences(list: string): { phases: PhaseName[]; others: string[] } {
  const phases: PhaseName[] = [];
  const others: string[] = [];
  let word: string | undefined;
  for (const entry of list.split(/[,;&+、]|(?<![\w-])and(?![\w-])/)) {
    const text = entry.trim().replace(FILLER, '').replace(PLURAL, '$1');
    const name = TITLE_ID.test(text)
      ? undefined
      : readPhaseName(word && /^\d/.test(text) ? `${word} ${text}` : text);
    word = name?.word;
    // "STEP-2" is also the id of a task whose heading is "Step 2".
    if (!name || /^[A-Z]+-[\d.]+$/.test(text)) others.push(entry);
    if (name) {
      phases.push({ word: name.word, number: name.number });
      const last = Number(RANGE_END.exec(name.rest)?.[1]);
      for (let number = Number(name.number) + 1; number <= last; number++)
        phases.push({ word: name.word, number: String(number) });
    }
  }
  return { phases, others };
}

const MENTIONS_PHASE = new RegExp(PHASE_WORD, 'iu');

/** The phases that a line says must come first, as in "Depends on: Phase 2" or "(after phases 1-3)". */
export function phasesNeededBy(line: string): PhaseName[] {
  if (!MENTIONS_PHASE.test(line)) return [];
  const text = line.slice(0, 500).replace(/[*_`]/g, '');
  return [...text.matchAll(NEEDS)].flatMap(([, list = '']) => {
    const [sentence = ''] = list.replace(/\([^()]*\)/g, ' ').split(/\. |[)|]/);
    return /^\W*(?:none|nothing)\b/i.test(sentence) ? [] : splitPhaseReferences(sentence).phases;
  });
}
