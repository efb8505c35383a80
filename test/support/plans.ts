import { readPlan } from '../../workspace/plan/read.ts';

export function read(plan, { progress = null, name = 'plan', ownLog = true } = {}) {
  return readPlan({ plan, progress, objective: null }, { name, ownLog });
}

/** The numbers of the first and last lines of `before` that an edit touched. An inserted line counts as the one above it. */
export function changedLines(before, after) {
  const [old, fresh] = [before, after].map((text) => text.split('\n'));
  let first = 0;
  while (first < old.length && old[first] === fresh[first]) first++;
  let kept = 0;
  while (kept < old.length - first && old.at(-1 - kept) === fresh.at(-1 - kept)) kept++;
  return before === after ? [] : [Math.min(first + 1, old.length - kept), old.length - kept];
}
