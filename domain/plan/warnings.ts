import { type Problem, placeIn } from './task.ts';

const WARNINGS_SHOWN = 8;

/** The warnings about a plan that a run shows when it starts. */
export function planWarnings({ problems }: { problems: readonly Problem[] }, name: string): string[] {
  const all = problems.filter(({ severity, style }) => severity === 'warning' && !style);
  const shown = all
    .slice(0, WARNINGS_SHOWN)
    .map((problem) => `${placeIn(name, problem)}: ${problem.message}.`);
  const hidden = all.length - shown.length;
  return hidden > 0 ? [...shown, `The plan has ${hidden} more; see \`ralph validate\`.`] : shown;
}
