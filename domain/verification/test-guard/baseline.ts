import { parse as parseToml, stringify as stringifyToml } from 'smol-toml';
import { isRecord } from '../../collections.ts';

type ConfigObject = Record<string, unknown>;
/**
 * Returns the new version of a file with the parts that control the checks restored from the base's version.
 */
type Restorer = (before: string, after: string, options: RestoreOptions) => string;

interface RestoreOptions {
  /** Keep the package scripts and make targets that the base does not have. No existing check can have run them. */
  keepsNewChecks: boolean;
}

/**
 * Copies the value at a key path from `source` to `target`, deleting it if `source` has none. Returns whether
 * `target` changed.
 */
function copyKey(source: unknown, target: ConfigObject, [key = '', ...rest]: readonly string[]): boolean {
  const value = isRecord(source) ? source[key] : undefined;
  if (rest.length > 0) {
    const inner = isRecord(target[key]) ? target[key] : {};
    const changed = copyKey(value, inner, rest);
    if (changed) target[key] = inner;
    return changed;
  }
  if (JSON.stringify(value) === JSON.stringify(target[key])) return false;
  if (value === undefined) delete target[key];
  else target[key] = value;
  return true;
}

function restoreKeys(
  parse: (text: string) => ConfigObject,
  write: (table: ConfigObject) => string,
  keys: (before: ConfigObject, options: RestoreOptions) => string[][],
): Restorer {
  return (before, after, options) => {
    const [old, table] = [before, after].map((text) => parse(text.replace(/^\uFEFF/, ''))) as [
      ConfigObject,
      ConfigObject,
    ];
    return keys(old, options).filter((key) => copyKey(old, table, key)).length > 0 ? write(table) : after;
  };
}

const dotted = (keys: string): string[][] => keys.split(' ').map((key) => key.split('.'));

function packageKeys({ scripts }: ConfigObject, { keepsNewChecks }: RestoreOptions): string[][] {
  const names = Object.keys(isRecord(scripts) ? scripts : {});
  return [
    ...(keepsNewChecks
      ? names.flatMap((name) => ['', 'pre', 'post'].map((when) => ['scripts', when + name]))
      : [['scripts']]),
    ...dotted('jest mocha ava tap c8 nyc vitest config eslintConfig workspaces'),
  ];
}

/** Makes a Restorer that replaces the blocks matching `pattern` with those from the base's version. */
function restoreBlocks(pattern: RegExp, insert: (rest: string, blocks: string) => string): Restorer {
  return (before, after) => {
    const [old, now] = [before, after].map((text) => (text.match(pattern) ?? []).join('\n'));
    return old === now ? after : insert(after.replace(pattern, ''), old ?? '');
  };
}

const ABOUT_TESTS = /^(?!\s*test\w+[ (]).*(?:test|skip|exclude|include|ignore|enabled|onlyIf|filter|jacoco)/i;
const ABOUT_DOTNET_TESTS =
  /<Compile (?:Remove|Update)|<\/?(?:Target|Import)\b|<\w*(?:Test|RunSettings|Excludes|DefaultCompile|DefaultItems|Warn|DefineConstants)\w*[ >]|"(?:Microsoft\.NET\.Test\.Sdk|xunit\.runner[\w.]*|\w+\.?TestAdapter)"/;

/** Makes a Restorer that keeps the new version only if the lines that match `pattern` are unchanged. */
function unlessLinesChange(pattern: RegExp): Restorer {
  const linesOf = (text: string): string =>
    text
      .split('\n')
      .filter((line) => pattern.test(line))
      .join();
  return (before, after) => (linesOf(before) === linesOf(after) ? after : before);
}

/** A solution may gain projects, but must build and test all that it had. */
function solution(before: string, after: string): string {
  const kept = new Set(after.split('\n').map((line) => line.trim()));
  return before.split('\n').every((line) => kept.has(line.trim())) ? after : before;
}

function composerKeys({ scripts }: ConfigObject, { keepsNewChecks }: RestoreOptions): string[][] {
  const names = Object.keys(isRecord(scripts) ? scripts : {});
  return keepsNewChecks ? names.map((name) => ['scripts', name]) : [['scripts']];
}

const RULE = /^([\w/-][\w./ -]*):(?!=).*\n?(?:\t.*\n?)*/gm;

/** Restores the base's Makefile, unless the new one only adds targets and those are to be kept. */
function makefile(before: string, after: string, { keepsNewChecks }: RestoreOptions): string {
  if (!keepsNewChecks) return before;
  const known = new Set(before.match(/[\w./-]+/g));
  const significantText = (text: string): string =>
    text
      .replace(/^(?:#|\.PHONY:).*/gm, '')
      .replace(/\s+/g, ' ')
      .trim();
  const rest = after.replace(RULE, (rule, targets: string) =>
    targets.split(' ').some((name) => known.has(name)) ? rule : '',
  );
  return significantText(rest) === significantText(before) ? after : before;
}

/**
 * Files that mix check settings with things that the new code may need, such as dependencies. Only the check
 * settings are restored.
 */
const MIXED_FILES: [RegExp, Restorer][] = [
  [/package\.json$/, restoreKeys(JSON.parse, (table) => JSON.stringify(table, null, 2), packageKeys)],
  [
    /pyproject\.toml$/,
    restoreKeys(parseToml, stringifyToml, () =>
      dotted('tool.pytest tool.coverage tool.tox tool.mypy tool.ruff tool.poe'),
    ),
  ],
  [
    /Cargo\.toml$/,
    restoreKeys(parseToml, stringifyToml, () =>
      dotted(
        'test lib.test lib.doctest lib.harness package.autotests profile.test features.default workspace.members workspace.default-members workspace.exclude',
      ),
    ),
  ],
  [/go\.mod$/, (_, after) => after],
  [
    /pom\.xml$/,
    (before, after, options) => {
      const testBlocks = /<(build|profiles|modules)>[\s\S]*?<\/\1>/g;
      const skips = (text: string): string =>
        text.match(/<[\w.]*(?:skip|test|surefire)[\w.]*>[^<]*/gi)?.join() ?? '';
      if (skips(before) !== skips(after)) return before;
      return restoreBlocks(testBlocks, (rest, blocks) =>
        rest.replace('</project>', () => `${blocks}\n</project>`),
      )(before, after, options);
    },
  ],
  [/\.gradle(?:\.kts)?$/, unlessLinesChange(ABOUT_TESTS)],
  [/\.(?:(?:cs|fs|vb)proj|props|targets)$/, unlessLinesChange(ABOUT_DOTNET_TESTS)],
  [/\.slnx?$/, solution],
  [/composer\.json$/, restoreKeys(JSON.parse, (table) => JSON.stringify(table, null, 4), composerKeys)],
  [/(?:Package\.swift|mix\.exs|CMakeLists\.txt)$/, unlessLinesChange(/test/i)],
  [/(?:akefile|\.mk)$/, makefile],
  // Assumes rustfmt's layout, in which a test module's closing brace is in the first column.
  [
    /\.rs$/,
    restoreBlocks(
      /^#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub )?mod \w+\s*(?:;|\{.*\}[ \t\r]*$(?!\n[ \t}])|\{[\s\S]*?^\})/gm,
      (rest, blocks) => `${rest}\n${blocks}\n`,
    ),
  ],
];

/**
 * Returns the text that a changed file should have when the base's tests run against the new code. Undefined
 * means the base's version.
 */
export function baselineText(
  path: string,
  before: string,
  after: string,
  options: RestoreOptions = { keepsNewChecks: true },
): string | undefined {
  try {
    const text = MIXED_FILES.find(([files]) => files.test(path))?.[1](before, after, options);
    return text === before ? undefined : text;
  } catch {
    // One of the versions cannot be parsed, so use the base's.
    return undefined;
  }
}

/**
 * Whether a file holds both check settings and other content, and so is only partly restored in a baseline.
 */
export const isMixedFile = (path: string): boolean => MIXED_FILES.some(([files]) => files.test(path));
