import type { ToolKind } from '../provider.ts';

/** The kind of each of the built-in agent's tools. Tools of kind `read` may run in parallel. */
export const TOOL_KINDS = {
  read_file: 'read',
  read_file_outline: 'read',
  find_symbol: 'read',
  read_symbol: 'read',
  search_in_file: 'read',
  search_codebase: 'read',
  glob: 'read',
  list_dir: 'read',
  load_files: 'read',
  explain_code: 'read',
  view_diff: 'read',
  recall: 'read',
  web_search: 'read',
  edit_file: 'write',
  edit_file_multi: 'write',
  write_file: 'write',
  delete_file: 'write',
  run_test: 'bash',
  run_build: 'bash',
  run_command: 'bash',
  ask_user: 'other',
  remember: 'other',
  declare_done: 'other',
  declare_failed: 'other',
} as const satisfies Record<string, ToolKind>;
export type ToolName = keyof typeof TOOL_KINDS;

const isToolName = (name: string): name is ToolName => Object.hasOwn(TOOL_KINDS, name);

export const kindOf = (name: string): ToolKind => (isToolName(name) ? TOOL_KINDS[name] : 'other');

/**
 * Parses a call's arguments, or returns undefined if they are not a JSON object. Empty input counts as `{}`,
 * which some models send for a tool without arguments.
 */
export function argumentsOf(input: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(input.trim() || '{}');
    return value && typeof value === 'object' && !Array.isArray(value) ? { ...value } : undefined;
  } catch {
    return undefined;
  }
}

/** The call's main argument, for display. */
export function targetOf(input: string): string {
  const given = argumentsOf(input) ?? {};
  const target = ['command', 'name', 'pattern', 'path', 'query', 'key'].find((key) => given[key]);
  return target ? String(given[target]) : '';
}
