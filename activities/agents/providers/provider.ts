import * as z from 'zod';
import type { AgentEvent, AgentOutcome } from '../../../domain/agent/provider.ts';
import type { ProviderSpec } from '../../../domain/run/spec.ts';
import { oneLine } from '../../../domain/text.ts';

/** Turns one session's output into events. It never throws: lines that it does not know yield none. */
export interface OutputReader {
  line(line: string): AgentEvent[];
  /** For a CLI that tells of its retries only on stderr. */
  errorLine?(line: string): AgentEvent[];
  /** The closing events of a process that has exited. */
  exit(exitCode: number): AgentEvent[];
}

export interface SessionTerms {
  readOnly: boolean;
  /** It may search the web, and fetch from skills.sh. */
  web?: boolean;
  maxCostUsd: number | null;
  /** It runs in ralph's sandbox, inside which no other can be made. */
  confined: boolean;
  cwd: string;
  /** A folder outside the worktree that it may write to. */
  scratch: string;
}

export interface Invocation {
  argv: string[];
  /** This goes on record, so it holds no key. */
  env: Record<string, string>;
  /** To be written first, by path. */
  files?: Record<string, string>;
  /** Symbolic links to make, each with its target. */
  links?: Record<string, string>;
}

/** A CLI that ralph knows by name. */
export interface Program {
  name: string;
  install: string;
  /** The version that the contract tests run. */
  tested: string;
  /** What it writes to. A relative path is in the user's home. */
  state(env: NodeJS.ProcessEnv): string[];
  /** The file, in the first of those, that holds its login. */
  login: string;
}

/** The defaults for a vendor's API. */
export interface Api {
  model: string | null;
  /** The least that its current models have. */
  contextTokens: number;
}

/** All that differs between one agent and another. A program gets its prompt on stdin. */
export interface Provider {
  /** Null when the user supplies the command, or there is none. */
  program: Program | null;
  /** For the built-in agent. Neither it nor an editor has `invoke`. */
  api?: Api;
  /** What it tells of its spending. A budget can be kept only in these. */
  reports: { tokens: boolean; cost: boolean };
  offers: { effort: boolean; turns: boolean };
  /** The variables that hold its keys. An `api_key` is given to it in the first. */
  keys(spec: Pick<ProviderSpec, 'model' | 'baseUrl' | 'apiKey'>): string[];
  /** The names of project files that instruct it and that no flag turns off. A reviewer's copy of the work lacks them. */
  obeys?: string[];
  invoke?(spec: ProviderSpec, terms: SessionTerms): Invocation;
  reader(): OutputReader;
}

/** Fields come and go from one version of a CLI to the next. */
export const lenient = {
  text: z.string().catch(''),
  count: z.number().catch(0),
  status: z.number().nullable().catch(null),
};

export function parseJsonLine<Value>(schema: z.ZodType<Value>, line: string): Value | undefined {
  if (!line.startsWith('{')) return undefined;
  try {
    return schema.safeParse(JSON.parse(line)).data;
  } catch {
    return undefined;
  }
}

export function option(flag: string, value: string | number | null): string[] {
  return !value ? [] : [flag, String(value)];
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

const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

/** From "try again in 2 days 17 hours" or "reset after 2h3m4s". */
export function timeAfterWait(message: string, now: number): number | null {
  const [, wait = ''] = /(?:try again in|retry in|reset after) (.{1,80})/i.exec(message) ?? [];
  const ms = [...wait.matchAll(/([\d.]+) ?(days?|hours?|minutes?|seconds?|[dhms])(?![a-z])/g)].reduce(
    (sum, [, count, unit = '']) => sum + Number(count) * (UNIT_MS[unit.charAt(0)] ?? 0),
    0,
  );
  return ms > 0 ? now + ms : null;
}

/** For a CLI that passes on the error of whichever API it has called. OpenAI's calls an empty account a rate limit. */
export function outcomeOfApiError(
  status: number | null,
  message: string,
  retryAt: number | null = null,
): AgentOutcome {
  const broke = /exceeded your current quota|credit balance is too low/i.test(message);
  return outcomeOfStatus(broke ? 402 : status, message, retryAt ?? timeAfterWait(message, Date.now()));
}
