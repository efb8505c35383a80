import { join, relative } from 'node:path';
import * as z from 'zod';
import { tasksOf } from '../../../domain/attempt/attempt.ts';
import { closingJson } from '../../../domain/attempt/builder-report.ts';
import type { PickInput, PickResult } from '../../../domain/candidates/pick.ts';
import { listed, oneLine, shorten } from '../../../domain/text.ts';
import { makeFolder } from '../../../workspace/files.ts';
import { changesBetween } from '../../../workspace/git/changes.ts';
import { closeLog, readEnds } from '../../../workspace/store/run-files/logs.ts';
import { locationOf } from '../../checks/project-command.ts';
import type { Job, RunContext } from '../../context.ts';
import type { RequestOf } from '../../contract.ts';
import { render } from '../prompts/render.ts';
import type { Prompt } from '../prompts/template.ts';
import { runReadOnlyAgent } from '../read-only.ts';

/** The limit for all the candidates' diffs together. */
const DIFF_CHARACTERS = 160_000;

const pickForm = z.object({ reason: z.string(), pick: z.number() });
const answerSchema = z.object({ reason: z.string().catch(''), pick: z.coerce.number() });

/** Runs a read-only agent that compares candidates. Its failure is ignored, because each has passed its checks. */
export async function pickCandidate(job: Job, { input }: RequestOf<'pickCandidate'>): Promise<PickResult> {
  const { run } = job;
  const { taskId } = input.key;
  const attempt = locationOf(run, input.key);
  const location = {
    ...attempt,
    owner: `${attempt.owner}/pick`,
    folder: join(attempt.folder, 'pick'),
    env: { ...attempt.env, RALPH_STAGE: 'pick' },
  };
  const numbers = input.finalists.map(({ number }) => number);
  const about = [`which of the candidates ${listed(numbers.map(String), numbers.length)} is best`];
  run.journal.append(location.owner, { event: 'reviewing', taskId, about });
  const { answer, completed, usage } = await runReadOnlyAgent(
    job,
    {
      role: 'review',
      input: { ...input, provider: input.reviewer, earlier: [] },
      location,
      answerSchema: pickForm,
      prompt: () => promptFor(run, input, location.folder),
    },
    input.origin,
  );

  const given = completed ? answerSchema.safeParse(closingJson(answer)).data : undefined;
  const picked = given && numbers.includes(given.pick) ? given : undefined;
  const message = picked
    ? `The reviewer picked candidate ${picked.pick} of ${taskId}. ${oneLine(picked.reason, 400)}`.trim()
    : `The reviewer ${completed ? 'picked no candidate' : 'failed before it had picked a candidate'} of ${taskId}, so the one that its checks prove best is taken. Its output is in ${relative(run.checkout.root, location.folder)}.`;
  run.journal.append(`${location.owner}/verdict`, { event: 'notice', message });
  return { number: picked?.pick ?? null, usage };
}

/** The prompt does not say which provider built a candidate, so that a reviewer cannot favour its own. */
async function promptFor(run: RunContext, input: PickInput, folder: string): Promise<Prompt> {
  const room = Math.floor(DIFF_CHARACTERS / input.finalists.length);
  makeFolder(folder);
  const candidates = input.finalists.map(async ({ number, commit }) => {
    const patch = join(folder, `candidate-${number}.patch`);
    await run.git.run(['diff-tree', '--patch', '--find-renames', `--output=${patch}`, input.origin, commit]);
    closeLog(patch);
    const diff = readEnds(patch, room).toString();
    const files = (await changesBetween(run.git, input.origin, commit)).map(({ path }) => path);
    return { number, files: listed(files, 50), diff: shorten(diff, room).trimEnd(), cut: diff.length > room };
  });
  return render(run, 'pick', input, {
    ids: tasksOf(input).map(({ id }) => id),
    candidates: await Promise.all(candidates),
  });
}
