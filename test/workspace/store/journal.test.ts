import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { JournalReader } from '../../../workspace/store/run-files/journal.ts';
import { scratchFolder } from '../../support/scratch.ts';

const time = (second: number) => new Date(second * 1000).toISOString();
const said = (taskId: string, text: string) => ({ event: 'text', taskId, text });
const warning = { event: 'warning', type: 'disk', message: 'Nearly full.' };

/** A journal whose events are a second apart. */
function journalOf(events: object[]) {
  const path = join(scratchFolder(), 'events.jsonl');
  let count = 0;
  const line = (event: object) =>
    `${JSON.stringify({ ...event, timestamp: time(count), key: `${count++}`, v: 1 })}\n`;
  const append = (more: object[]) => appendFileSync(path, more.map(line).join(''));
  append(events);
  return { path, append };
}

test("a task's events are those with its id, not those that quote it", () => {
  const own = said('T"1', 'Mine.');
  const { path } = journalOf([own, said('T"10', JSON.stringify(own)), warning]);
  expect([...new JournalReader(path, { taskId: 'T"1' }).read()]).toMatchObject([own]);
});

test("only agents' output is skipped, and none from `outputSince` on or near the end", () => {
  const { path } = journalOf([warning, ...Array(4000).fill(said('T1', 'x'.repeat(900)))]);
  const read = (filter) => [...new JournalReader(path, filter).read()];

  expect(read({ withoutOutput: true })).toMatchObject([warning]);
  expect(read({ outputSince: time(1001) })).toHaveLength(3001);
  const recent = read({ outputSince: time(5000) });
  expect(recent.length).toBeLessThan(1500);
  expect([recent[0], recent.at(-1)]).toMatchObject([warning, { timestamp: time(4000) }]);
});

test('after its last events, a reader goes on with the new ones', () => {
  const { path, append } = journalOf(Array.from({ length: 5000 }, (_, index) => said('T1', `${index}`)));
  const reader = new JournalReader(path);

  const last = reader.readLast(3, (event) => event.event === 'text' && event.text.endsWith('000'));
  expect(last).toMatchObject(['2000', '3000', '4000'].map((text) => ({ text })));
  append([warning]);
  expect([...reader.read()]).toMatchObject([warning]);
});
