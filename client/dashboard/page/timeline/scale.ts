// Maps times to places on the timeline. A long time in which no agent worked takes only a narrow band.

export interface Period {
  from: number;
  to: number;
}

export interface Scale {
  /** From 0 to 1. */
  placeOf(time: number): number;
  timeAt(place: number): number;
  folded: Period[];
}

/** A folded period takes this share of the time in which agents worked. A period is folded if it is several times longer. */
const BAND = 0.06;
const FOLDED_FROM = 3 * BAND;
const SHORTEST_FOLDED_MS = 5000;

/** `periods` must not be empty. */
export function scaleOf(periods: readonly Period[]): Scale {
  const busy: Period[] = [];
  for (const { from, to } of periods.toSorted((a, b) => a.from - b.from)) {
    const last = busy.at(-1);
    if (last && from <= last.to) last.to = Math.max(last.to, to);
    else busy.push({ from, to });
  }
  const busyMs = busy.reduce((sum, { from, to }) => sum + to - from, 0) || 1;
  const folded = busy
    .slice(1)
    .map(({ from }, index) => ({ from: busy[index]?.to ?? from, to: from }))
    .filter(({ from, to }) => to - from > Math.max(FOLDED_FROM * busyMs, SHORTEST_FOLDED_MS));

  // Time runs evenly between each two of these corners.
  const times = [busy[0]?.from ?? 0, ...folded.flatMap(({ from, to }) => [from, to]), busy.at(-1)?.to ?? 0];
  const lengths = [0];
  for (const [index, time] of times.slice(1).entries())
    lengths.push((lengths[index] ?? 0) + (index % 2 === 1 ? BAND * busyMs : time - (times[index] ?? 0)));
  const places = lengths.map((length) => length / (lengths.at(-1) || 1));
  return {
    placeOf: (time) => interpolate(time, times, places),
    timeAt: (place) => interpolate(place, places, times),
    folded,
  };
}

function interpolate(value: number, inputs: readonly number[], outputs: readonly number[]): number {
  const index = Math.min(
    Math.max(
      inputs.findLastIndex((one) => one <= value),
      0,
    ),
    inputs.length - 2,
  );
  const [from = 0, to = 0] = inputs.slice(index);
  const [low = 0, high = 0] = outputs.slice(index);
  return low + ((high - low) * (value - from)) / (to - from || 1);
}
