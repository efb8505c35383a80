import { join } from 'node:path';
import * as z from 'zod';
import { PROVIDERS } from '../../../activities/agents/providers/index.ts';
import { INVOCATION } from '../../../activities/agents/transcripts/files.ts';
import { type AgentEvent, PROVIDER_NAMES } from '../../../domain/agent/provider.ts';
import { printable } from '../../../domain/text.ts';
import { mask } from '../../../workspace/secrets/mask.ts';
import { readJson } from './bundles.ts';

function describeEvent(event: AgentEvent): string | [] {
  if (event.type === 'tool') return `▸ ${event.name} ${event.target}`;
  if (event.type === 'denied') return `✗ denied: ${event.action}`;
  if (event.type === 'outcome') return 'reason' in event.outcome ? `✗ ${event.outcome.reason}` : [];
  return event.type === 'text' ? `\n${event.text}\n` : [];
}

/**
 * Returns a function that turns lines of the transcript in this folder into the agent's messages and tool calls.
 * Undefined if the agent prints plain text.
 */
export function readableTranscript(folder: string): ((text: string) => string) | undefined {
  const { provider } =
    readJson(join(folder, INVOCATION), z.object({ provider: z.enum(PROVIDER_NAMES) })) ?? {};
  if (!provider || provider === 'command' || provider === 'ide') return undefined;
  const reader = PROVIDERS[provider].reader();
  return (text) => {
    const events = text.split('\n').flatMap((line) => reader.line(line));
    // JSON's escapes can hide a secret or a control character from a filter that was applied to the stream.
    return printable(mask(events.flatMap(describeEvent).join('\n').trim()));
  };
}
