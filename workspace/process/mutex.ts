export type InTurn = <Result>(work: () => Promise<Result>) => Promise<Result>;

/** Lets one piece of work run at a time, in the order of asking, whatever becomes of the one before. */
export function oneAtATime(): InTurn {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

/** The same, for each key by itself. */
export function inTurns<Key>(): <Result>(key: Key, work: () => Promise<Result>) => Promise<Result> {
  const lines = new Map<Key, InTurn>();
  return (key, work) => {
    const inTurn = lines.get(key) ?? oneAtATime();
    lines.set(key, inTurn);
    return inTurn(work);
  };
}
