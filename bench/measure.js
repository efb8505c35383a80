export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The start of a scripted agent. As the reviewer, it approves at once. */
export const APPROVES = `[ "$RALPH_ROLE" != review ] || { cat >/dev/null; echo '{"verdict":"approve","findings":[]}'; exit; }`;

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/**
 * Runs the contenders in rotation, so that machine load affects them equally. Returns each contender's
 * median.
 */
export async function compare(rounds, contenders) {
  const samples = contenders.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) samples[index].push(await contender());
  }
  return samples.map(median);
}

export function succeeded(result) {
  if (result.code !== 0) throw new Error(`Exit status ${result.code}:\n${result.output}`);
  return result;
}

export const ms = (value) => `${value.toFixed(value < 100 ? 1 : 0)} ms`;

export function ratioRow(name, [ours, theirs], against, target, show = ms) {
  const ratio = ours / theirs;
  return {
    name,
    measured: `${show(ours)}, ${ratio.toFixed(ratio < 2 ? 2 : 1)}× ${against} (${show(theirs)})`,
    target: `${target}×`,
    met: ratio <= target,
  };
}

export function timeRow(name, value, targetMs) {
  return { name, measured: ms(value), target: ms(targetMs), met: value <= targetMs };
}
