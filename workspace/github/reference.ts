export interface Reference {
  /** Issues and pull requests share their numbers, so only a URL tells them apart. */
  kind: 'issue' | 'pull_request' | 'either';
  number: number;
  /** Set for a URL. `name` is owner/name. */
  repository: { host: string; name: string } | null;
}

const NUMBER = /^#?([1-9]\d{0,9})$/;
const PAGE =
  /^https?:\/\/([^/\s]+)\/(\w[\w.-]*\/(?!\.\.?\/)[\w.-]+)\/(issues|pull)\/([1-9]\d{0,9})(?:[/?#]\S*)?$/i;

/** Reads `#7`, `7`, or the URL of any page of an issue or a pull request. Returns null for other text. */
export function parseReference(text: string): Reference | null {
  const [, bare] = NUMBER.exec(text.trim()) ?? [];
  if (bare) return { kind: 'either', number: Number(bare), repository: null };
  const [, host, name, kind, number] = PAGE.exec(text.trim()) ?? [];
  if (!host || !name) return null;
  return {
    kind: kind?.toLowerCase() === 'pull' ? 'pull_request' : 'issue',
    number: Number(number),
    repository: { host: host.toLowerCase(), name },
  };
}
