import { entrySchema, type RequestEnd } from '../../../domain/agent/conversation/entries.ts';
import { kindOf, targetOf } from '../../../domain/agent/conversation/tools.ts';
import type { AgentEvent, AgentOutcome } from '../../../domain/agent/provider.ts';
import { closingJson } from '../../../domain/attempt/builder-report.ts';
import { addUsage, NO_USAGE, type Usage } from '../../../domain/run/spending/usage.ts';
import { type ApiDefaults, type OutputReader, type Provider, parseJsonLine } from './provider.ts';

function builtinProvider(key: string, api: ApiDefaults): Provider {
  return {
    program: null,
    api,
    reports: { tokens: true, cost: false },
    offers: { effort: true, turns: true },
    keys: () => [key],
    reader,
  };
}

/** The built-in agent as one provider per model API. */
export const BUILTIN = {
  deepseek: builtinProvider('DEEPSEEK_API_KEY', { model: 'deepseek-flash', contextTokens: 128_000 }),
  anthropic: builtinProvider('ANTHROPIC_API_KEY', { model: 'claude-sonnet-5-5', contextTokens: 200_000 }),
  openai: builtinProvider('OPENAI_API_KEY', { model: 'gpt-5.6', contextTokens: 128_000 }),
  'azure-foundry': builtinProvider('AZURE_API_KEY', { model: null, contextTokens: 128_000 }),
};

/** Converts the end of a request to the closing JSON report that other building agents write. */
function toBuilderReport({ outcome, answer }: RequestEnd): { outcome: AgentOutcome; answer: string } {
  const report = (fields: object) => ({
    outcome: { kind: 'finished' } as const,
    answer: `${answer}\n${JSON.stringify(fields)}`,
  });
  switch (outcome.kind) {
    case 'done':
      return report({
        requestedStatus: 'done',
        ...((closingJson(answer) as object | undefined) ?? { progressNote: answer }),
      });
    case 'gave_up':
      return report({ requestedStatus: 'blocked', blocker: answer });
    case 'asks':
      return report({ question: answer });
    case 'stopped':
      return { outcome: { kind: 'failed', reason: 'the agent was stopped' }, answer };
    case 'at_limit':
      return { outcome: { kind: 'failed', reason: outcome.reason }, answer };
    default:
      return { outcome, answer };
  }
}

/** No API reports a cost, so any cost in a transcript is ralph's own estimate. */
const usageEvent = (usage: Usage): AgentEvent => ({
  type: 'usage',
  usage: usage.costUsd === null ? usage : { ...usage, estimated: true },
});

function reader(): OutputReader {
  let usage = NO_USAGE;
  return {
    line(raw): AgentEvent[] {
      const entry = parseJsonLine(entrySchema, raw);
      if (entry?.type === 'end')
        return [usageEvent(entry.usage), { type: 'outcome', ...toBuilderReport(entry) }];
      if (entry?.type !== 'reply' && entry?.type !== 'summary') return [];
      usage = addUsage(usage, entry.usage);
      const events = (entry.type === 'reply' ? entry.parts : []).flatMap((part): AgentEvent[] => {
        if (part.type === 'call')
          return [{ type: 'tool', tool: kindOf(part.name), name: part.name, target: targetOf(part.input) }];
        return part.type === 'text' ? [{ type: 'text', text: part.text }] : [];
      });
      return [...events, usageEvent(usage)];
    },
    exit: () => [],
  };
}
