// What an interrupted builder had said and done, for the builder that continues its work.
import { oneLine } from '../text.ts';

const MAX_FINDINGS = 40;
const MAX_CHARACTERS = 6000;

export const saidFinding = (text: string): string => `It said: ${oneLine(text, 1000)}`;

export const toolFinding = (name: string, target: string): string =>
  `It used ${oneLine(`${name}: ${target}`, 200)}`;

/** As many of the latest findings as a prompt has room for, oldest first. */
export function latestFindings(findings: readonly string[]): string[] {
  const kept = findings.slice(-MAX_FINDINGS);
  while (kept.join('\n').length > MAX_CHARACTERS) kept.shift();
  return kept;
}
