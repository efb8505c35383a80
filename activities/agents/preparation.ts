import { join } from 'node:path';
import { type Prelude, projectCheckBinds, tasksOf } from '../../domain/attempt/attempt.ts';
import { entriesOf } from '../../domain/attempt/memory.ts';
import type { Usage } from '../../domain/run/usage.ts';
import { shorten } from '../../domain/text.ts';
import { replaceFile } from '../../workspace/files.ts';
import { placeOf } from '../checks/project-command.ts';
import type { Job } from '../context.ts';
import type { AttemptRequest } from '../contract.ts';
import { summaryFile } from './memory.ts';
import { answerFile, fillTemplate, type Prompt, render } from './prompt.ts';
import { consult } from './read-only.ts';
import { usageIn } from './transcripts.ts';

const ANSWER_KEPT = 6000;

/** A failure, even a provider's, is passed over: the builder can do without, and will meet that provider itself. */
export async function runPrelude(
  job: Job,
  { order, prelude }: AttemptRequest & { prelude: Prelude },
): Promise<{ usage: Usage }> {
  const { run } = job;
  const attempt = placeOf(run, order.key);
  const place = { ...attempt, owner: `${attempt.owner}/${prelude}`, folder: join(attempt.folder, prelude) };
  const consulted = async (role: 'plan' | 'summarize', prompt: () => Promise<Prompt>): Promise<string> => {
    const { answer, completed } = await consult(job, { role, order, place, prompt }, async () => order.base);
    return completed ? shorten(answer.trim(), ANSWER_KEPT) : '';
  };

  if (prelude === 'approach') {
    const view = { ids: tasksOf(order).map(({ id }) => id), projectCheck: projectCheckBinds(order) };
    const approach = await consulted('plan', () => render(run, 'approach', order, view));
    if (approach) replaceFile(answerFile(place.folder), approach);
    return { usage: usageIn(place.folder) };
  }

  const { window } = run.spec.memory;
  const older = entriesOf((await run.planAt(order.base)).documents.progress ?? '').slice(0, -window);
  const { text: earlier = '', entries = 0 } = summaryFile(run).read() ?? {};
  // Once for each windowful, rather than at every task.
  if (older.length - entries >= window) {
    const fresh = older.slice(entries).join('\n').slice(-100_000);
    const text = await consulted('summarize', async () =>
      fillTemplate(run, 'summary', { earlier, entries: fresh }),
    );
    summaryFile(run).write({ version: 1, text: text || earlier, entries: older.length });
  }
  return { usage: usageIn(place.folder) };
}
