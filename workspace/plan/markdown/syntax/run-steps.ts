import { commandInBlock, commandInSentence } from '../../fields/check-commands.ts';
import type { MarkdownLine } from './outline.ts';

const RUN =
  /(?:^\W*(?:\[.\]\W*|\d+[.)]\W*)?|[.:*] +)(?:(?:re-?)?run|execute|command|ejecutar?|executar|exécuter|ausführen|запустить|运行|執行|执行|実行|실행)(?![\p{L}-])(?:[^`:：]{0,50}[:：]|(?= `))[*_ ]*(.*)$/iu;
const EXPECTED =
  /(?:^|[\s*_(])(?:expect(?:ed)?(?: (?:result|output|outcome))?|esperado|attendu|erwartet|ожидается|预期|預期|期望|期待(?:結果)?|예상|기대)[*_]*\s?[:：][*_\s]*(.*)$/iu;
/** A line that may stand between a command and its expected result. */
const DESCRIPTION = /^\W*(?:description|purpose)[*_]*:/i;

const SUCCESS =
  /\b(?:pass(?:es|ed|ing)?|succe(?:eds?|ss(?:ful(?:ly)?)?)|green|exits? (?:with )?(?:code |status )?(?:0|zero)|(?:no|0|zero|without) (?:\w+ )?(?:errors|failures)|(?:compiles|builds) clean(?:ly)?)\b|^\W*(?:ok|clean)\W*$|通过|成功|통과/i;
const NO_FAILURE =
  /\b(?:no|0|zero|without) (?:new |\w+ or )?(?:fail\w*|errors?)|\b(?:fail\w*|errors?)[:=]? 0\b/gi;
const FAILURE =
  /\bfail|^\W*(?:red\b|\w*error\b)|\bnon-?zero|\bexits? (?:with )?(?:code |status )?[1-9]|(?:\bnot|n['’]t) (?:\w+ )?(?:pass|succeed|compile|build)|\b(?:except|pre-?existing)\b|失败|失敗|不通过|실패/i;
/** Matches commands that change something or need a running service, and commands tied to the author's machine. */
const NOT_REPEATABLE =
  /(?:^|[;&|] *)(?:git (?!diff|grep)|(?:rm|mv|cp|mkdir|touch|chmod|kill|sudo|ssh|curl|wget|gh|open|kubectl|terraform|docker)\b|cd ["']?[/~]|\S+ (?:install|add|i|init)\b)|\b(?:migrate|deploy)\b(?![\w./-])/;

/**
 * The commands of the steps that read "Run: … Expected: PASS". A step that expects a failure is left out. So is a
 * step that expects some text, because the command's exit status says nothing about that text.
 */
export function passingRunSteps(body: readonly MarkdownLine[]): string[] {
  const passes = new Map<string, boolean>();
  let command: string | null = null;
  let awaitsBlock = false;
  for (const [position, line] of body.entries()) {
    if (line.kind === 'code' && line.blockEnd !== undefined) {
      const block = body.slice(position + 1, position + line.blockEnd - line.index - 1);
      command = awaitsBlock ? commandInBlock(block.map(({ text }) => withoutPager(text))) : null;
      awaitsBlock = false;
    }
    if (line.kind !== 'text' && line.kind !== 'indented') continue;
    const text = line.text.slice(0, 2000);
    const expected = EXPECTED.exec(text);
    const run = RUN.exec(text.slice(0, expected?.index))?.[1]?.replace(/(?:(?<=\w)\.|[\s,;→—–(]| ->?)+$/, '');
    if (run) command = commandInSentence(withoutPager(run.trim()));
    else if (!expected && !DESCRIPTION.test(text)) command = null;
    // The title of a step, such as "Step 4: Run the tests", may introduce the block without a "Run:" line.
    awaitsBlock = !expected && !command && (run !== undefined || /\b(?:run|verify)\b/i.test(text));
    if (!expected) continue;
    const outcome = expected[1] || (body[position + 1]?.kind === 'text' && body[position + 1]?.text) || '';
    // The last expectation counts: a test-first task runs one command twice.
    if (command && !NOT_REPEATABLE.test(command)) passes.set(command, expectsSuccess(outcome));
    command = null;
  }
  return [...passes].flatMap(([one, passing]) => (passing ? one : []));
}

function expectsSuccess(outcome: string): boolean {
  const words = outcome.replace(NO_FAILURE, '');
  if (/^\W*(?:all )?pass/i.test(outcome))
    return !/\bFAIL|\b\d+ fail|\bexcept\b|\bbut\b|\bstill fail/.test(words);
  return SUCCESS.test(outcome) && !FAILURE.test(words);
}

/** Removes a final `| tail` or `| head`, which would hide the command's exit status. */
const withoutPager = (text: string): string =>
  text.replace(/(?: 2>&1)? ?\| ?(?:tail|head)(?: -n)?(?: -?\d+)?(?=`|\s*$)/, '');
