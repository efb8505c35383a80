import fc from 'fast-check';

export const ids = (count) => Array.from({ length: count }, (_, index) => `T${index + 1}`);

/** Tasks that take `shortest` to `longest` seconds, each after up to two earlier ones. The plan tells only their sizes. */
export function randomTasks(count, shortest, longest) {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed: 1, numRuns: 5 * count });
  const random = (below) => numbers.pop() % below;
  const range = longest - shortest + 1;
  return ids(count).map((id, index) => {
    const extra = random(range);
    return {
      id,
      seconds: shortest + extra,
      size: 'SML'[Math.floor((3 * extra + 1.5) / range)],
      dependsOn: [...new Set(Array.from({ length: index && random(3) }, () => `T${1 + random(index)}`))],
    };
  });
}

/**
 * The run time of an ideal scheduler: no overhead, every duration known, longest remaining path first, and
 * checks that take no agent's time. A task that is `wrongAtFirst` is built and checked twice.
 */
export function idealSeconds(tasks, agents, checkSeconds = 0) {
  const attempts = tasks.flatMap(({ id, seconds, dependsOn, wrongAtFirst }) =>
    wrongAtFirst
      ? [
          { id: `${id}, wrong`, seconds, dependsOn },
          { id, seconds, dependsOn: [`${id}, wrong`] },
        ]
      : { id, seconds, dependsOn },
  );
  const path = new Map();
  for (const { id, seconds } of attempts.toReversed()) {
    const after = attempts.filter(({ dependsOn }) => dependsOn.includes(id)).map((one) => path.get(one.id));
    path.set(id, seconds + checkSeconds + Math.max(0, ...after));
  }
  const built = new Map();
  for (let now = 0; built.size < attempts.length; now++) {
    const free = agents - [...built.values()].filter((end) => end > now).length;
    const ready = attempts.filter(
      ({ id, dependsOn }) =>
        !built.has(id) && dependsOn.every((other) => built.get(other) + checkSeconds <= now),
    );
    for (const { id, seconds } of ready.sort((a, b) => path.get(b.id) - path.get(a.id)).slice(0, free))
      built.set(id, now + seconds);
  }
  return Math.max(...built.values()) + checkSeconds;
}
