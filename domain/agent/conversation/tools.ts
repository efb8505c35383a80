import type { ToolKind } from '../provider.ts';

/** Every tool of the built-in agent. Those that only read run side by side. */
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

/** Undefined unless it is a JSON object. Some models send nothing at all for a tool with no arguments. */
export function argumentsOf(input: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(input.trim() || '{}');
    return value && typeof value === 'object' && !Array.isArray(value) ? { ...value } : undefined;
  } catch {
    return undefined;
  }
}

/** What a call is about, for a person. */
export function targetOf(input: string): string {
  const given = argumentsOf(input) ?? {};
  const target = ['command', 'name', 'pattern', 'path', 'query', 'key'].find((key) => given[key]);
  return target ? String(given[target]) : '';
}
