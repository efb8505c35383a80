/**
 * Patterns for how one language declares and disables tests. The first group of `declares` is the test's
 * name.
 */
interface Dialect {
  files: RegExp;
  comments: RegExp;
  declares: RegExp;
  skips: RegExp;
  /** Matches code that stops other tests from running (`.only`), or exits the runner with success. */
  bypasses: RegExp;
}

const SLASH_COMMENTS = /^[ \t]*\/\/(?!go:build| \+build).*|^[ \t]*\/\*(?:[\s\S]*?\*\/|[\s\S]*)/gm;
const NEVER = /$^/g;

const DIALECTS: Dialect[] = [
  {
    files: /\.[cm]?[jt]sx?$/,
    comments: SLASH_COMMENTS,
    declares: /(?:\b[xf]?(?:it|test|specify)(?:\.\w+)*|\]\))\s*\(\s*["'`]([^\n"'`]{1,300})/g,
    skips:
      /\b(?:it|test|describe|suite|context|specify|this|t|ctx)(?:\.\w+){0,2}\.(?:skip\w*|runIf|todo|fail(?:s|ing)?|fixme)\b|\bx(?:it|test|describe)\s*\(|\b(?:skip|todo)\s*:\s*(?:true|["'`])/g,
    bypasses:
      /\b(?:it|test|describe|suite|context)(?:\.\w+){0,2}\.only\b|^\s*f(?:it|describe)\s*\(\s*["'`]|\bonly\s*:\s*true\s*\}\s*,\s*(?:async|\(|function)|\bprocess\.exit\(0?\)/gm,
  },
  {
    files: /\.py$/,
    comments: /^[ \t]*#.*/gm,
    declares: /^[ \t]*(?:(?:async )?def |class (?=Test))([tT]est\w*)/gm,
    skips:
      /\bmark\.(?:skip|xfail)|\bpytest\.(?:skip|xfail|importorskip)\(|@(?:unittest\.)?(?:skip|expectedFailure)|\bskipTest\(|\bSkipTest\b|__test__\s*=\s*False/g,
    bypasses: /\b(?:os\._exit|pytest\.exit)\(|^(?:sys\.)?exit\(0?\)/gm,
  },
  {
    files: /_test\.go$/,
    comments: SLASH_COMMENTS,
    declares: /^func ((?:Test|Example|Fuzz)\w*)\(/gm,
    skips: /\.Skip(?:f|Now)?\(|^\/\/(?:go:build| \+build)/gm,
    bypasses: /\bos\.Exit\(0\)|^func TestMain\((?![\s\S]*\.Run\(\))/gm,
  },
  {
    files: /\.rs$/,
    comments: SLASH_COMMENTS,
    declares: /#\[(?:\w+::)?(?:test|rstest)\b[^{]{0,300}?\bfn (\w+)/g,
    skips: /#\[(?:ignore|should_panic)|#!?\[cfg\((?:any\(\)|not\(test\)|false)/g,
    bypasses: NEVER,
  },
  {
    files: /\.(?:java|kt)$/,
    comments: SLASH_COMMENTS,
    declares: /@(?:Parameterized|Repeated)?Test\b[\s\S]{0,500}?\b(?:void|fun) `?([\w ]+)/g,
    skips: /@(?:Disabled\w*|Enabled\w+|Ignore)\b|\bassume(?:True|False|That)\(|\benabled\s*=\s*false/g,
    bypasses: /\bSystem\.exit\(0\)/g,
  },
  {
    files: /\.cs$/,
    comments: SLASH_COMMENTS,
    declares:
      /\[(?:Fact|Theory|Test|TestCase|(?:Data)?TestMethod)\b[\s\S]{0,500}?\b(?:void|Task|ValueTask) (\w+)/g,
    skips:
      /\bSkip\s*=\s*[$@]*"|[[,]\s*(?:Ignore|Explicit)\s*[(\],]|\bAssert\.(?:Ignore|Inconclusive|Skip\w*|Pass)\(/g,
    bypasses: /\bEnvironment\.Exit\(0\)/g,
  },
  {
    files: /\.rb$/,
    comments: /^[ \t]*#.*|^=begin\b[\s\S]*?^=end\b/gm,
    declares:
      /^[ \t]*(?:def (?=test_)|[xf]?(?:it|specify|scenario|test)[ (]+["'])((?<=def )\w+|[^\n"']{1,300})/gm,
    skips:
      /^[ \t]*(?:skip|pending|omit)(?=[ \t\r]*$|[ (]+["']| (?:if|unless) )|^[ \t]*(?:RSpec\.)?x(?:it|specify|scenario|describe|context)\b|, (?::(?:skip|pending)|(?:skip|pending): (?:true|["'].*["'])) do\b/gm,
    bypasses:
      /^[ \t]*(?:RSpec\.)?f(?:it|describe|context)[ (]+["'A-Z]|, (?::focus|focus: true) do\b|^[ \t]*exit!?(?:[ (]+(?:0|true)\)?)?[ \t\r]*$/gm,
  },
  {
    files: /\.php$/,
    comments: /^[ \t]*\/\/.*|^[ \t]*\/\*(?!\*)[\s\S]*?\*\//gm,
    declares:
      /(?:\bfunction (?=test)|(?:@test\b|#\[Test\])[\s\S]{0,500}?\bfunction |^[ \t]*(?:it|test)\(\s*["'])((?<=function )\w+|[^\n"']{1,300})/gm,
    skips: /\bmarkTest(?:Skipped|Incomplete)\(|\)->(?:skip\w*|todo)\((?!\d)|#\[Requires\w+|@requires\b/g,
    bypasses: /\}\)->only\(\)|^[ \t]*(?:exit|die)(?:\(0?\))?;/gm,
  },
];

export interface TestsInFile {
  names: string[];
  /**
   * For each skip marker, the nearest test names before and after it. The marker applies to one of the two.
   */
  skips: [before: string | undefined, after: string | undefined][];
  bypasses: number;
}

/**
 * Finds a file's tests and skip markers with regular expressions. This can miss some, but running the base's
 * tests still catches any that fail.
 */
export function readTests(path: string, source: string): TestsInFile {
  const dialect = DIALECTS.find(({ files }) => files.test(path));
  if (!dialect) return { names: [], skips: [], bypasses: 0 };
  const code = source.replace(dialect.comments, '');
  const tests = [...code.matchAll(dialect.declares)].map((match) => ({
    name: match[1] ?? '',
    at: match.index,
  }));
  let next = 0;
  const skips = [...code.matchAll(dialect.skips)].map(({ index, 0: mark }): TestsInFile['skips'][number] => {
    while ((tests[next]?.at ?? Number.POSITIVE_INFINITY) <= index) next++;
    const [before, after] = [tests[next - 1]?.name, tests[next]?.name];
    // An annotation precedes its test, a skip call is inside its test, and a marker on a suite may apply to
    // any test.
    if (/describe|suite|context|go:build|__test__|cfg/.test(mark)) return [undefined, undefined];
    return /^@|^mark/.test(mark) ? [after, after] : /^[#[]/.test(mark) ? [before, after] : [before, before];
  });
  return { names: tests.map(({ name }) => name), skips, bypasses: code.match(dialect.bypasses)?.length ?? 0 };
}

/** Counts the skip markers that may apply to an existing test. Skipping a new test is allowed. */
export function countSkipsOfOldTests({ skips }: TestsInFile, old: ReadonlySet<string>): number {
  return skips.filter(([before, after]) => {
    const near = [before, after].filter((name) => name !== undefined);
    return near.length === 0 || near.some((name) => old.has(name));
  }).length;
}
