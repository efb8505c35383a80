import { listed, oneLine } from '../../domain/text.ts';
import { surplus } from '../../domain/verification/checks/check-result.ts';
import {
  countSkipsOfOldTests,
  readTests,
  type TestsInFile,
} from '../../domain/verification/test-guard/tests.ts';
import { guardedKind, holdsTests, isNamedAsTest } from '../../workspace/toolchains/index.ts';
import type { ChangedFile, Gate, GateFinding } from './gate.ts';

/** Finds tests that were removed, skipped or focused. Moving a test to another test file is allowed. */
export const testGuard: Gate = {
  name: 'tests',
  async inspect({ run, files }) {
    if (!run.spec.gates.tests) return [];
    const parsed: { file: ChangedFile; before: TestsInFile; after: TestsInFile }[] = [];
    for (const file of files.filter(({ path }) => holdsTests(path)))
      parsed.push({
        file,
        before: readTests(file.path, await file.before()),
        after: readTests(file.path, file.text()),
      });
    const old = new Set(parsed.flatMap(({ before }) => before.names));
    const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);

    // Runners find tests by file name, so a test moved to a file without a test name counts as removed.
    const named = parsed.filter(({ file }) => isNamedAsTest(file.path));
    const removed = new Set(
      [named, parsed].flatMap((some) =>
        surplus(
          some.flatMap(({ before }) => before.names),
          some.flatMap(({ after }) => after.names),
        ),
      ),
    );
    const kept = new Set(named.filter(({ file }) => file.moved).map(({ file }) => file.change.after.blob));
    const deleted = named.filter(
      ({ file, before }) =>
        file.kind === 'deleted' && before.names.length === 0 && !kept.has(file.change.before.blob),
    );
    const filesWithMore = (
      count: (one: (typeof parsed)[number], side: 'before' | 'after') => number,
    ): string[] =>
      sum(parsed.map((one) => count(one, 'after') - count(one, 'before'))) > 0
        ? parsed.filter((one) => count(one, 'after') > count(one, 'before')).map(({ file }) => file.path)
        : [];
    const skipped = filesWithMore((one, side) =>
      one.file.kind === 'added' && !one.after.names.some((name) => old.has(name))
        ? 0
        : countSkipsOfOldTests(one[side], old),
    );
    const focused = filesWithMore((one, side) =>
      one.file.kind === 'added' && one.after.names.length === 0 ? 0 : one[side].bypasses,
    );

    const narrowed: string[] = [];
    for (const file of run.spec.gates.coverage
      ? files.filter(({ path }) => guardedKind(path) === 'config')
      : []) {
      const [before, after] = [await file.before(), file.text()].map((text) =>
        text.match(/.*(?:omit|exclude|include|ignore).*/gi)?.join(),
      );
      if (before !== after) narrowed.push(file.path);
    }

    const found: [string, string[]][] = [
      ['coverage exclusions may have changed in', narrowed],
      [
        'tests were removed',
        [...[...removed].map((name) => `"${oneLine(name, 60)}"`), ...deleted.map(({ file }) => file.path)],
      ],
      ['tests were switched off in', skipped],
      ['tests were focused, or the runner is made to exit, in', focused],
    ];
    return found.flatMap(([what, names]): GateFinding[] =>
      names.length === 0
        ? []
        : [{ effect: 'review', message: `${what}${what.endsWith('in') ? '' : ':'} ${listed(names, 4)}` }],
    );
  },
};
