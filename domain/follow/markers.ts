// ralph recognises its own comments by a marker at their start. It cannot go by the author, because the token
// is usually a maintainer's own.

export interface Marker {
  /** `reply` answers the comments with these keys. `need` and `progress` are ralph's own reports. */
  kind: string;
  keys: string[];
}

export function marked({ kind, keys }: Marker, body: string): string {
  return `<!-- ralph:${[kind, ...keys].join(' ')} -->\n${body}`;
}

export function markerOf(body: string): Marker | null {
  const [kind, ...keys] = /^<!-- ralph:([\w -]+) -->/.exec(body)?.[1]?.split(' ') ?? [];
  return kind ? { kind, keys } : null;
}
