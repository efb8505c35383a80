import type * as z from 'zod';
import type { AgentEvent, AgentOutcome } from '../../domain/agent.ts';
import type { ProviderSpec } from '../../domain/run-spec.ts';
import { oneLine } from '../../domain/text.ts';

/** Turns one session's output into events. It never throws: lines that it does not know yield none. */
export interface OutputReader {
  line(line: string): AgentEvent[];
  /** The closing events of a process that has exited. */
  exit(exitCode: number): AgentEvent[];
}

export interface SessionTerms {
  readOnly: boolean;
  /** It may search the web, and fetch from skills.sh. */
  web?: boolean;
  maxCostUsd: number | null;
}

/** All that differs between one agent CLI and another. The prompt always arrives on stdin. */
export interface Provider {
  /** The program's usual name, and how to get it; null when the user supplies the command. */
  program: { name: string; install: string } | null;
  /** What it tells of its spending. A budget can be kept only in these. */
  reports: { tokens: boolean; cost: boolean };
  invoke(spec: ProviderSpec, terms: SessionTerms): { argv: string[]; env: Record<string, string> };
  reader(): OutputReader;
  /** Which account pays, as far as the environment shows. */
  billing(env: NodeJS.ProcessEnv): string | null;
}

export function parseJsonLine<Value>(schema: z.ZodType<Value>, line: string): Value | undefined {
  if (!line.startsWith('{')) return undefined;
  try {
    return schema.safeParse(JSON.parse(line)).data;
  } catch {
    return undefined;
  }
}

export function option(flag: string, value: string | null): string[] {
  return !value ? [] : [flag, value];
}

export const REMEDIES = {
  key: 'Log in or correct the key, then run `ralph resume` from that shell.',
  credit: 'Add credit to the account, then run `ralph resume`.',
  model: 'Start again with `ralph run` and a --model that the provider has.',
};

/** What an HTTP status from a model's API means for the run. */
export function outcomeOfStatus(
  status: number | null,
  message: string,
  retryAt: number | null = null,
): AgentOutcome {
  const reason = oneLine(message, 300);
  if (status === 401 || status === 403) return { kind: 'unusable', reason, remedy: REMEDIES.key };
  if (status === 402) return { kind: 'unusable', reason, remedy: REMEDIES.credit };
  if (status === 404) return { kind: 'unusable', reason, remedy: REMEDIES.model };
  if (status === 429) return { kind: 'busy', cause: 'limit', reason, retryAt };
  if (status !== null && (status === 408 || status >= 500))
    return { kind: 'busy', cause: 'outage', reason, retryAt };
  return { kind: 'failed', reason };
}
