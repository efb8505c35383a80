import { listed } from '../../domain/text.ts';
import { isDocumentation } from '../../domain/verification/test-guard/layout.ts';
import type { ChangedFile, Gate } from './gate.ts';

const STUB =
  /(?:\/\/|\/\*|#|--|<!--|^\s*\*)\s*(?:TODO|FIXME|XXX)\b|\b(?:todo|unimplemented)!\(|\bNotImplemented(?:Error|Exception)\b|["'`][Nn]ot (?:yet )?implemented/;

/** The places, as `file:line`, of newly added TODO comments and "not implemented" stubs. */
export async function findStubs(files: readonly ChangedFile[]): Promise<string[]> {
  const places: string[] = [];
  for (const file of files.filter(({ path }) => !isDocumentation(path))) {
    const found = file
      .text()
      .split('\n')
      .flatMap((text, index) => (STUB.test(text.slice(0, 500)) ? { line: index + 1 } : []));
    places.push(...(await file.keepNewLines(found)).slice(0, 100).map(({ line }) => `${file.path}:${line}`));
  }
  return places;
}

export const stubs: Gate = {
  name: 'todo_stub',
  async inspect({ files }) {
    const places = await findStubs(files);
    return places.length === 0
      ? []
      : [{ effect: 'flag', message: `it adds a TODO or a stub at ${listed(places, 5)}` }];
  },
};
