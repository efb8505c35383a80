import type { Publication } from './pipeline.ts';

/** The pull request that a pipeline has opened. Its URL ends in its number. */
export function pullIn(publication: Publication | null | undefined): { number: number; url: string } | null {
  const url = publication?.urls.at(-1);
  const number = Number(/\/(\d+)$/.exec(url ?? '')?.[1]);
  return url && number ? { number, url } : null;
}
