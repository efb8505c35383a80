export type Mutex = <Result>(work: () => Promise<Result>) => Promise<Result>;

/** Runs one function at a time, in the order of the calls. A failure does not affect the next function. */
export function createMutex(): Mutex {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

/** Like `createMutex`, with a separate mutex for each key. */
export function createKeyedMutex<Key>(): <Result>(key: Key, work: () => Promise<Result>) => Promise<Result> {
  const mutexes = new Map<Key, Mutex>();
  return (key, work) => {
    const exclusively = mutexes.get(key) ?? createMutex();
    mutexes.set(key, exclusively);
    return exclusively(work);
  };
}
