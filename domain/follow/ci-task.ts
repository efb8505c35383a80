import type { CiCheck } from '../forge/forge.ts';
import { quotedAsData } from '../forge/trust.ts';
import type { Repair } from '../pipeline/repair.ts';
import { oneLine, printable } from '../text.ts';
import { failureExcerpt } from '../verification/checks/excerpt.ts';
import { namesOf } from './ci.ts';

/** The jobs of a build matrix usually fail in the same way, so a few logs are enough. */
export const LOGS_READ = 5;
const EXCERPT_CHARACTERS = 8000;
const TIMESTAMP = /^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/gm;

/** The part of a CI log that explains the failure. Whatever follows the last error is the runner cleaning up. */
export function usefulPartOf(log: string): string {
  const text = printable(log.replaceAll('\r\n', '\n')).replace(TIMESTAMP, '');
  const lastError = text.lastIndexOf('##[error]');
  const end = lastError < 0 ? -1 : text.indexOf('\n', lastError);
  const untilError = end < 0 ? text : text.slice(0, end);
  const failedStep = untilError.lastIndexOf('##[group]Run ', untilError.indexOf('##[error]'));
  const step = untilError.slice(Math.max(lastError < 0 ? 0 : failedStep, 0));
  const [command = '', ...output] = step.replace(/^##\[(?:end)?group\]/gm, '').split('\n');
  return `${oneLine(command, 400)}\n${failureExcerpt(output.join('\n'), EXCERPT_CHARACTERS)}`.trim();
}

export function ciTask(failed: readonly CiCheck[], logs: readonly string[]): Repair['tasks'][number] {
  const excerpts = logs.map(usefulPartOf).map((excerpt, index) => {
    const name = oneLine(failed[index]?.name ?? '', 200);
    return excerpt
      ? `From the log of ${name}:\n\n${quotedAsData(excerpt)}`
      : `${name} has no log that ralph can read.`;
  });
  return {
    id: 'ci',
    kind: 'ci',
    title: oneLine(`Fix the CI failure in ${namesOf(failed)}`, 100),
    description: [`These checks fail in CI on this branch: ${namesOf(failed)}.`, ...excerpts].join('\n\n'),
  };
}
