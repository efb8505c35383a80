import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { mask } from '../../secrets/mask.ts';
import { Checkout } from '../checkout.ts';
import type { Home } from '../home.ts';
import { LineReader } from '../run-files/line-reader.ts';

const factSchema = z.object({ v: z.literal(1), key: z.string(), value: z.string() });

export const memoryFile = (home: Home, root: string): string =>
  home.path('memory', `${new Checkout(home, root).id}.jsonl`);

/**
 * Saves a fact; an empty value deletes it. Each fact is appended as a line, so concurrent agents cannot
 * overwrite each other.
 */
export function rememberFact(file: string, key: string, value: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  appendFileSync(file, `\n${mask(JSON.stringify({ v: 1, key, value }))}\n`, { mode: 0o600 });
}

/**
 * Returns the facts that the built-in agent has saved about a project, newest first, each as `key: value`.
 */
export function recallFacts(file: string): string[] {
  const facts = new Map<string, string>();
  for (const line of new LineReader(file, { bytes: 4 << 20, latestLines: 20_000 }).read().reverse()) {
    try {
      const { key, value } = factSchema.parse(JSON.parse(line));
      if (!facts.has(key.toLowerCase())) facts.set(key.toLowerCase(), value && `${key}: ${value}`);
    } catch {
      // Skip a blank line, or a line truncated by a crash.
    }
  }
  return [...facts.values()].filter(Boolean);
}
