// Fits a call's arguments to its tool's schema, where their meaning is clear, or else says what is wrong.
import { isAbsolute, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import {
  argumentNamed,
  argumentsOf,
  asArguments,
  keyFor,
  parseLooseJson,
  type ToolArguments,
} from '../../../../domain/agent/conversation/arguments.ts';
import { kindOf, type ToolName } from '../../../../domain/agent/conversation/tools.ts';
import { oneLine, shellQuote } from '../../../../domain/text.ts';
import { type Tool, ToolError } from './tool.ts';

/** Arguments that other agents' tools require with each call, and that have no effect on it. */
const COMMENTS = ['description', 'explanation', 'reason', 'justification'];
/** An edit that ignored one of these would change something other than what the model meant. */
const UNSAFE_TO_IGNORE = /^(?:append|mode|dry_?run|(?:is_?|use_?)?regex|(?:insert|start|end)_?line)$/i;

const isTrue = (value: unknown): boolean => /^(?:true|yes|1)$/i.test(String(value));
const isFalse = (value: unknown): boolean => /^(?:false|no|0)$/i.test(String(value));

function coerce(value: unknown, schema: z.core.$ZodType): unknown {
  if (schema instanceof z.ZodOptional) return value === '' ? undefined : coerce(value, schema.unwrap());
  if (schema instanceof z.ZodBoolean) return isTrue(value) || (isFalse(value) ? false : value);
  if (schema instanceof z.ZodString)
    return typeof value === 'number' || typeof value === 'boolean' ? String(value) : value;
  if (schema instanceof z.ZodArray) {
    const list = (typeof value === 'string' && parseLooseJson(value)) || value;
    return [list].flat().map((item) => coerce(item, schema.element));
  }
  const given = schema instanceof z.ZodObject && asArguments(value);
  return given ? fit(given, schema).known : value;
}

/** Gives each argument the name and type that it has in the schema. `rest` has the others. */
function fit(given: ToolArguments, { shape }: z.ZodObject): { known: ToolArguments; rest: ToolArguments } {
  const [known, rest]: [ToolArguments, ToolArguments] = [{}, { ...given }];
  for (const [name, schema] of Object.entries(shape)) {
    const key = keyFor(rest, name, Object.keys(shape));
    if (key === undefined) continue;
    known[name] = coerce(rest[key], schema);
    delete rest[key];
  }
  return { known, rest };
}

/** Changes `known` to do what the arguments in `rest` ask for, and removes those from `rest`. */
function translate(name: ToolName, known: ToolArguments, rest: ToolArguments, cwd: string): void {
  const take = (...names: string[]): unknown => {
    const key = names.map((one) => keyFor(rest, one)).find(Boolean) ?? '';
    const value = rest[key];
    delete rest[key];
    return value;
  };
  const inProject = (path: unknown): string =>
    isAbsolute(String(path)) ? relative(cwd, String(path)) || '.' : String(path);

  if (name === 'read_file') {
    const range = take('view_range');
    if (Array.isArray(range)) known.offset ??= range[0];
    const end = Number(Array.isArray(range) ? range[1] : take('end_line', 'end', 'to', 'line_end'));
    if (end) known.limit ??= end < 0 ? 1e9 : end - (Number(known.offset) || 1) + 1;
  } else if (name === 'write_file') {
    if (typeof known.content === 'object' && /\.json$/.test(String(known.path)))
      known.content = `${JSON.stringify(known.content, null, 2)}\n`;
  } else if (name === 'edit_file_multi') {
    if (!known.edits && argumentNamed(rest, 'old_string')) known.edits = [rest];
  } else if (name === 'run_command') {
    if (Array.isArray(known.command)) known.command = commandOf(known.command.map(String));
    const folder = take('cwd', 'workdir', 'working_directory', 'working_dir', 'path');
    if (folder && typeof known.command === 'string' && resolve(cwd, String(folder)) !== cwd)
      known.command = `cd ${shellQuote(inProject(folder))} || exit\n${known.command}`;
  } else if ((name === 'glob' || name === 'load_files') && typeof known.pattern === 'string') {
    known.pattern = within(inProject(take('path') ?? '.'), inProject(known.pattern));
  } else if (name === 'search_codebase' || name === 'search_in_file') {
    const ignoresCase =
      isTrue(take('ignore_case', 'case_insensitive', '-i')) || isFalse(take('case_sensitive'));
    if (ignoresCase && typeof known.pattern === 'string') known.pattern = `(?i)${known.pattern}`;
    const folder = name === 'search_codebase' && take('path');
    if (known.glob) known.glob = within(inProject(folder || '.'), inProject(known.glob));
    else if (folder) known.glob = inProject(folder);
  }
}

/** A list is a program and its arguments, unless it is a list of whole commands. */
const commandOf = (words: string[]): string =>
  words[0]?.includes(' ') ? words.join(' && ') : words.map(shellQuote).join(' ');

function within(folder: string, pattern: string): string {
  return join(folder) === '.' ? pattern : join(folder, pattern.includes('/') ? '' : '**', pattern);
}

function usageOf({ shape }: z.ZodObject): string {
  const names = Object.entries(shape).map(([key, one]) =>
    one instanceof z.ZodOptional ? `${key} (optional)` : key,
  );
  return names.join(', ') || 'no arguments';
}

/** Returns the arguments to run a tool with, and the names of those that it ignores. */
export function readArguments(
  name: ToolName,
  { schema }: Tool,
  input: string,
  cwd: string,
): { data: unknown; ignored: string[] } {
  const refuse = (problem: string): ToolError =>
    new ToolError(`${problem}\n${name} takes ${usageOf(schema)}. Call it again, with that corrected.`);
  const given = argumentsOf(input);
  if (!given) throw refuse('The arguments are not a JSON object, or were cut short.');
  const { known, rest } = fit(given, schema);
  translate(name, known, rest, cwd);
  if (name === 'edit_file' && keyFor(rest, 'edits'))
    throw new ToolError('edit_file makes one edit. Call edit_file_multi with these arguments.');

  const fitted = fit(known, schema).known;
  const ignored = Object.keys(rest).filter((key) => !COMMENTS.includes(key));
  const parsed = schema.safeParse(fitted);
  if (!parsed.success) {
    const problems = parsed.error.issues
      .slice(0, 5)
      .map(({ path, message }) =>
        message.endsWith('received undefined')
          ? `${path.join('.')} is missing.`
          : `${path.join('.')}: ${message}.`,
      );
    const unknown = ignored.length > 0 ? [`There is no argument ${oneLine(ignored.join(', '))}.`] : [];
    throw refuse([...problems, ...unknown].join(' '));
  }
  const unsafe =
    kindOf(name) === 'write' && ignored.find((key) => UNSAFE_TO_IGNORE.test(key) && !isFalse(rest[key]));
  if (unsafe) throw refuse(`Nothing was changed, because there is no argument ${unsafe}.`);
  return { data: parsed.data, ignored: known.edits && !keyFor(given, 'edits') ? [] : ignored };
}
