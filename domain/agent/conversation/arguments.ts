// Models are trained on the tools of other agents, and often call ralph's tools as they would call those.

export type ToolArguments = Record<string, unknown>;

/** Other names for each argument, in lower case and without separators. */
const ALIASES: Record<string, string> = {
  path: 'filepath file filename targetfile absolutepath relativepath dir directory folder dirpath',
  content: 'contents text filetext filecontent code data body',
  old_string: 'oldstr oldtext old oldcontent search find original',
  new_string: 'newstr newtext new newcontent replace replacement',
  replace_all: 'all global',
  edits: 'changes replacements',
  command: 'cmd script shellcommand commandline',
  pattern: 'query regex regexp search searchterm text glob globpattern filepattern',
  glob: 'include filepattern includepattern',
  context: 'contextlines',
  offset: 'startline start from line linestart',
  limit: 'lines numlines maxlines count',
  depth: 'maxdepth',
  name: 'symbol symbolname query',
  query: 'q search searchterm key',
  question: 'message prompt text',
  summary: 'message result answer text reason description',
  reason: 'message summary error text',
  key: 'name',
  value: 'fact content text',
};
const WRAPPERS = ['arguments', 'args', 'parameters', 'params', 'input'];

const plainName = (name: string): string => name.toLowerCase().replace(/[_-]/g, '');

/** The key under which a call gives one of a tool's arguments. `taken` are the keys that have another meaning. */
export function keyFor(
  given: ToolArguments,
  name: string,
  taken: readonly string[] = [],
): string | undefined {
  if (Object.hasOwn(given, name)) return name;
  const keys = Object.keys(given).filter((key) => !taken.includes(key));
  return [plainName(name), ...(ALIASES[name]?.split(' ') ?? [])].flatMap(
    (alias) => keys.find((key) => plainName(key) === alias) ?? [],
  )[0];
}

export function argumentNamed(given: ToolArguments, name: string): unknown {
  const key = keyFor(given, name);
  return key && given[key];
}

/**
 * Parses JSON that may be in a code fence, or have trailing commas or raw line breaks in its strings. JSON that is
 * cut short is never completed, because half of a file's contents would be written.
 */
export function parseLooseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {}
  try {
    const repaired = text
      .trim()
      .replace(/^```\w*|```$/g, '')
      .replace(/"[^"\\]*(?:\\.[^"\\]*)*"|,(?=\s*[}\]])/gs, (token) =>
        token === ',' ? '' : token.replace(/[\n\r\t]/g, (blank) => JSON.stringify(blank).slice(1, -1)),
      );
    return JSON.parse(repaired);
  } catch {
    return undefined;
  }
}

/** Reads a value as an object, also if it is JSON in a string. Some models fill in optional arguments with null. */
export function asArguments(value: unknown): ToolArguments | undefined {
  if (typeof value === 'string') return asArguments(parseLooseJson(value));
  if (!value || typeof value !== 'object' || Array.isArray(value)) return undefined;
  const entries = Object.entries(value).filter(([, one]) => one !== null);
  const [[key, inner] = ['']] = entries;
  return (
    (entries.length === 1 && WRAPPERS.includes(key) && asArguments(inner)) || Object.fromEntries(entries)
  );
}

/**
 * Parses a call's arguments, or returns undefined if they are not a JSON object. Empty input counts as `{}`,
 * which some models send for a tool without arguments.
 */
export const argumentsOf = (input: string): ToolArguments | undefined => asArguments(input.trim() || '{}');

/** The path that a call names, or an empty text. */
export const pathOf = (input: string): string =>
  String(argumentNamed(argumentsOf(input) ?? {}, 'path') ?? '');
