/** The word "task" in many languages, as a regular expression. */
export const TASK_WORD = [
  'task|tarea|tarefa|t[âa]che|aufgabe|taak|compito|attivit[àa]|tasca|sarcina|zadanie|zadatak|úkol|úloha|naloga',
  'uppgift|oppgave|opgave|tehtävä|ülesanne|užduotis|uzdevums|feladat|görev|tugas|nhiệm vụ|công việc|kazi|gawain',
  'задача|задание|завдання|задатак|εργασία|משימה|مهمة|المهمة|وظیفه|تسک|कार्य|কাজ|งานที่|งาน',
  '任务|任務|タスク|課題|作業|작업|태스크|과제',
].join('|');

/** The words for a group of tasks that must finish before the next group starts. */
export const PHASE_WORD = [
  'phase|stage|milestone|sprint|wave|iteration|week|day|step',
  'fase|etapa|[ée]tape|faza|fáze|faz|aşama|etappe|etap|vaihe|tahap|giai đoạn|meilenstein|hito|schritt|paso|passo',
  'фаза|этап|етап|шаг|спринт|المرحلة|مرحله|שלב|चरण|阶段|階段|里程碑|步骤|フェーズ|ステップ|段階|단계|페이즈',
].join('|');

export const CHINESE_NUMBER = '[一二三四五六七八九十]{1,3}';

/** The first code point of the Arabic, Persian, Devanagari, Bengali and Thai digits. */
const ZEROS = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50];

function asciiDigit(digit: string): string {
  const values = ZEROS.map((zero) => digit.charCodeAt(0) - zero);
  return String(values.find((value) => value >= 0 && value <= 9) ?? digit);
}

/** Rewrites the digits of other scripts, and Chinese numerals up to 99, as ordinary digits. */
export function withDigits(text: string): string {
  const value = (numeral: string): number => '一二三四五六七八九'.indexOf(numeral) + 1;
  return text
    .normalize('NFKC')
    .replace(/\p{Nd}/gu, asciiDigit)
    .replace(new RegExp(CHINESE_NUMBER), (numeral) => {
      const [tens = '', units] = numeral.split('十');
      return String(units === undefined ? value(tens) : 10 * value(tens) + (units ? value(units) : 0));
    });
}

/** An id with a prefix of the author's choice, such as `F1`, `BUG-12` or `TSK-UI-003`. */
export const PREFIXED_ID = String.raw`[A-Z][A-Z\d]{0,9}?(?:-[A-Z][A-Z\d]{0,9}?){0,2}-?\d+(?:[.-]\d+)*[a-z]?`;

const USUAL_PREFIX = new RegExp(`^(?:${TASK_WORD}|tasks|t|us|story|)$`, 'iu');

/** The letters before an id's number, in capitals: `BUG` for `bug-12`. */
export function prefixOf(id: string): string {
  return id.replace(/[ #-]*\d+(?:[.-]\d+)*[a-z]?$/i, '').toUpperCase();
}

/** Whether the number alone names this task, as it does for `T1` and `Task 1` but not for `BUG-1`. */
export function hasUsualPrefix(id: string): boolean {
  return USUAL_PREFIX.test(prefixOf(id).toLowerCase());
}

const WORD_BEFORE_NUMBER = new RegExp(String.raw`^(?:${TASK_WORD})[ #-]*(?=\d)`, 'iu');

/** The id that a label gives: `3` for "Task 3", and `US-2` for "us 2". */
export function idOfLabel(label: string): string {
  return WORD_BEFORE_NUMBER.test(label)
    ? label.replace(WORD_BEFORE_NUMBER, '')
    : label.toUpperCase().replace(' ', '-');
}
