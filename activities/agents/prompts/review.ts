import { describeFacts } from '../../../domain/reporting/text/facts.ts';
import { listed, shorten } from '../../../domain/text.ts';
import { changesBetween } from '../../../workspace/git/changes.ts';
import { readEnds } from '../../../workspace/store/run-files/logs.ts';
import { guardedKind } from '../../../workspace/toolchains/index.ts';
import type { RunContext } from '../../context.ts';
import type { ReviewRequest } from '../../contract.ts';
import { startOfWork } from '../../gates/committed.ts';
import { writeDiff } from '../../landing/evidence.ts';
import { measurementsFile } from '../../proof/measurements.ts';
import { mergeOfTask } from '../../repair/merge-task.ts';
import { answerFile, failureOutput, quoted } from './attempt-files.ts';
import { render } from './render.ts';
import type { Prompt } from './template.ts';

const DIFF_BYTES = 120_000;

export async function reviewPrompt(
  run: RunContext,
  { input, tree, taskIds }: ReviewRequest,
  about: string[],
  refused: string,
): Promise<Prompt> {
  const folder = run.layout.attempt(input.key);
  const measured = measurementsFile(folder).read();
  const base = (await mergeOfTask(run, input))?.tree ?? (await startOfWork(run, input));
  const changes = await changesBetween(run.git, base, tree);
  // A long diff is cut at its end, so put tests and check settings first.
  const weight = (section: string): number => Number(!guardedKind(/ b\/(.*)/.exec(section)?.[1] ?? ''));
  const sections = readEnds(await writeDiff(run, { ...input, base }, tree), 4 << 20)
    .toString()
    .split(/^(?=diff --git )/m);
  const diff = sections.sort((a, b) => weight(a) - weight(b)).join('');
  return render(run, 'review', input, {
    ids: taskIds,
    about,
    refused,
    facts: measured ? describeFacts(measured.facts) : [],
    comparisons: measured?.comparisons ?? [],
    files: listed(
      changes.map(({ path, kind }) => `${path} (${kind})`),
      200,
    ),
    diff: shorten(diff, DIFF_BYTES).trimEnd(),
    cut: diff.length > DIFF_BYTES,
    output: failureOutput(run, input.key, input.task.id),
    answer: quoted(answerFile(folder)),
  });
}
