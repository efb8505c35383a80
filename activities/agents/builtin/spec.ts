import { join } from 'node:path';
import Mustache from 'mustache';
import type { ConversationSpec } from '../../../domain/agent/conversation/spec.ts';
import type { BuiltinSettings } from '../../../domain/run/spec.ts';
import { shorten } from '../../../domain/text.ts';
import { foldersUp } from '../../../workspace/paths.ts';
import { recallFacts } from '../../../workspace/store/conversation/facts.ts';
import { PROVIDERS } from '../providers/index.ts';
import { readTextFile } from './tools/files/access.ts';

const INSTRUCTION_CHARACTERS = 32_000;
const FACT_CHARACTERS = 8000;

type DerivedSpecKey =
  'version' | 'system' | 'compactPrompt' | 'build' | 'blocked' | 'search' | 'maxTurns' | 'compaction';

/**
 * Completes a conversation's spec from the settings. `top` is the outermost folder whose AGENTS.md is read.
 */
export function conversationSpecOf(
  own: Omit<ConversationSpec, DerivedSpecKey>,
  builtin: BuiltinSettings,
  top: string,
): ConversationSpec {
  const { provider, bounds, readOnly, runsCommands } = own;
  const { templates, compaction, build, blocked, search } = builtin;
  const contextTokens = provider.contextTokens ?? PROVIDERS[provider.name].api?.contextTokens ?? 0;
  // A building agent can write both AGENTS.md and the saved facts, so a read-only agent such as a reviewer
  // gets neither.
  const view = readOnly
    ? { readOnly, runsCommands }
    : {
        instructions: shorten(instructionsIn(own.cwd, top), INSTRUCTION_CHARACTERS),
        facts: shorten(recallFacts(own.files.memory).join('\n'), FACT_CHARACTERS),
      };
  return {
    version: 1,
    ...own,
    build,
    blocked,
    search,
    bounds: {
      ...bounds,
      keyVariables: [...bounds.keyVariables, search.braveKey, search.serpKey],
      sandbox: { ...bounds.sandbox, passEnv: [...bounds.sandbox.passEnv, ...provider.passEnv] },
    },
    system: Mustache.render(templates.agent, view, {}, { escape: String }),
    compactPrompt: templates.compact,
    maxTurns: provider.maxTurns ?? builtin.maxTurns,
    compaction: {
      atTokens: compaction.enabled
        ? (compaction.atTokens ?? (contextTokens * compaction.percent) / 100)
        : null,
      keep: compaction.keep,
      contextTokens,
    },
  };
}

function instructionsIn(cwd: string, top: string): string {
  const texts = foldersUp(cwd, top).flatMap((folder) => {
    try {
      return readTextFile({ root: top, cwd: top, hidden: null }, join(folder, 'AGENTS.md')).trim();
    } catch {
      // The file does not exist, or it is a link that points outside the project.
      return [];
    }
  });
  return texts.reverse().join('\n\n');
}
