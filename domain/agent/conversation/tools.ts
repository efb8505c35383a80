import type { ToolKind } from '../provider.ts';
import { argumentNamed, argumentsOf } from './arguments.ts';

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

/** The call's main argument, for display. */
export function targetOf(input: string): string {
  const given = argumentsOf(input) ?? {};
  const target = [
    argumentNamed(given, 'command'),
    given.name,
    given.symbol,
    given.pattern,
    given.query,
    argumentNamed(given, 'path'),
    given.key,
  ].find(Boolean);
  return Array.isArray(target) ? target.join(' ') : String(target ?? '');
}
