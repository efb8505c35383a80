import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { mask } from '../../sandbox/secrets.ts';
import { Checkout } from '../checkout.ts';
import type { Home } from '../home.ts';
import { LineReader } from '../run-files/line-reader.ts';

const factSchema = z.object({ v: z.literal(1), key: z.string(), value: z.string() });

export const memoryFile = (home: Home, root: string): string =>
  home.path('memory', `${new Checkout(home, root).id}.jsonl`);

/** A line is added for each, so that agents which work at once lose none. An empty value forgets. */
export function rememberFact(file: string, key: string, value: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  appendFileSync(file, `\n${mask(JSON.stringify({ v: 1, key, value }))}\n`, { mode: 0o600 });
}

/** What the built-in agent has noted about a project, newest first, each as `key: value`. */
export function recallFacts(file: string): string[] {
  const facts = new Map<string, string>();
  for (const line of new LineReader(file, { bytes: 4 << 20, latestLines: 20_000 }).read().reverse()) {
    try {
      const { key, value } = factSchema.parse(JSON.parse(line));
      if (!facts.has(key.toLowerCase())) facts.set(key.toLowerCase(), value && `${key}: ${value}`);
    } catch {
      // A blank line, or one that a crash has cut short.
    }
  }
  return [...facts.values()].filter(Boolean);
}
