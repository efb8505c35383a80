import { surplus } from '../checks/check-result.ts';

const ASSERTION =
  /(?<![\w.])(?:(?:self|t|Assert|Assertions)\.)?(?:assert|refute|expect|EXPECT_|ASSERT_|require\.)[\w.!]*(?=\s*\(| +[^\s=,}])|\bt\.(?:is|not|true|false|ok|equal|deepEqual|throws\w*|Error|Fatal|Fail)\w*(?=\()|\bpytest\.raises(?=\()|\bAssert\.\w+(?=\()/;
const COMMENT = /^\s*(?:\/\/|#(?![[!])).*$|^\s*\/\*[\s\S]*?\*\//gm;
const IMPORT = /^\s*(?:import|from|use)\b/;
const LONGEST_STATEMENT_LINES = 200;

/** Drops what a formatter may change: white space, the kind of quotes, parentheses, semicolons and commas. */
const normalised = (code: string): string => code.replace(/[\s;(),]/g, '').replace(/["`]/g, "'");

/** Keeps each character in its column. */
const withoutStrings = (line: string): string =>
  line.replace(/(["'`])(?:\\.|(?!\1)[^\\])*\1/g, (text) => '"'.repeat(text.length));

const depthChange = (line: string): number => {
  const code = withoutStrings(line);
  return (code.match(/[([{]/g)?.length ?? 0) - (code.match(/[)\]}]/g)?.length ?? 0);
};

/** Each assertion, from its first word to the end of the line on which its brackets close. */
function assertionsIn(text: string): string[] {
  const lines = text.replace(COMMENT, '').split('\n');
  return lines.flatMap((line, index) => {
    const start = IMPORT.test(line) ? -1 : withoutStrings(line).search(ASSERTION);
    if (start < 0) return [];
    const statement = [line.slice(start)];
    let depth = depthChange(line.slice(start));
    for (const next of lines.slice(index + 1, index + LONGEST_STATEMENT_LINES)) {
      if (depth <= 0 && !/^\s*\./.test(next)) break;
      statement.push(next);
      depth += depthChange(next);
    }
    return statement.join('\n');
  });
}

/** How many of the assertions in `before` are gone from `after`, or are changed by more than their layout. */
export function countLostAssertions(before: readonly string[], after: readonly string[]): number {
  // An assertion may share its last line with the end of its test.
  const keysIn = (texts: readonly string[]): string[] =>
    texts.flatMap(assertionsIn).map((assertion) => normalised(assertion).replace(/\}+$/, ''));
  return surplus(keysIn(before), keysIn(after)).length;
}
