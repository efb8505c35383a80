import type { LanguageModelV3FunctionTool } from '@ai-sdk/provider';
import * as z from 'zod';
import type { ConversationSpec } from '../../../../domain/agent/conversation/spec.ts';
import { TOOL_KINDS, type ToolName } from '../../../../domain/agent/conversation/tools.ts';
import { run_build, run_test } from './commands/checking.ts';
import { run_command, view_diff } from './commands/running.ts';
import { ask_user, declare_done, declare_failed, recall, remember } from './control.ts';
import { delete_file, edit_file, edit_file_multi, write_file } from './files/editing.ts';
import { explain_code, glob, list_dir, load_files, read_file } from './files/reading.ts';
import { search_codebase, search_in_file } from './search/searching.ts';
import { find_symbol, read_file_outline, read_symbol } from './search/symbols.ts';
import { enginesOf, web_search } from './search/web.ts';
import type { Tool } from './tool.ts';

export const TOOLS: Record<ToolName, Tool> = {
  read_file,
  glob,
  list_dir,
  load_files,
  explain_code,
  read_file_outline,
  find_symbol,
  read_symbol,
  search_in_file,
  search_codebase,
  edit_file,
  edit_file_multi,
  write_file,
  delete_file,
  view_diff,
  run_test,
  run_build,
  run_command,
  ask_user,
  remember,
  recall,
  declare_done,
  declare_failed,
  web_search,
};

/** Lists the tools that this conversation offers to the model. */
export function toolsFor(spec: ConversationSpec): ToolName[] {
  return (Object.keys(TOOLS) as ToolName[]).filter((name) => {
    if (name === 'web_search') return spec.web && enginesOf(spec).length > 0;
    if (name === 'run_command' && spec.runsCommands) return true;
    // A building agent can write the saved facts, so a read-only agent such as a reviewer must not read them.
    return !spec.readOnly || (TOOL_KINDS[name] === 'read' && name !== 'recall');
  });
}

const definitions = new Map<ToolName, LanguageModelV3FunctionTool>();

export function definitionsFor(spec: ConversationSpec): LanguageModelV3FunctionTool[] {
  return toolsFor(spec).map((name) => {
    const known = definitions.get(name);
    if (known) return known;
    const { description, schema } = TOOLS[name];
    const { $schema, ...inputSchema } = z.toJSONSchema(schema, { target: 'draft-7' });
    // OpenAI's strict mode would make every optional argument a required one.
    const definition = {
      type: 'function',
      name,
      description,
      inputSchema,
      strict: false,
    } as LanguageModelV3FunctionTool;
    definitions.set(name, definition);
    return definition;
  });
}
