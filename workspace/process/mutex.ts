export type Mutex = <Result>(work: () => Promise<Result>) => Promise<Result>;

/** Lets one piece of work run at a time, in the order of asking, whatever becomes of the one before. */
export function createMutex(): Mutex {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

/** The same, for each key by itself. */
export function createKeyedMutex<Key>(): <Result>(key: Key, work: () => Promise<Result>) => Promise<Result> {
  const lines = new Map<Key, Mutex>();
  return (key, work) => {
    const exclusively = lines.get(key) ?? createMutex();
    lines.set(key, exclusively);
    return exclusively(work);
  };
}
