import { statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import type { PipelineJob } from '../../../domain/run/spec.ts';
import { oneLine, slug } from '../../../domain/text.ts';
import { readText } from '../../../workspace/files.ts';
import { mask, maskInstructions } from '../../../workspace/secrets/mask.ts';
import { digest } from '../../../workspace/store/digest.ts';
import { readIssue, referenceIn } from './issue.ts';

export type Objective = Pick<PipelineJob, 'title' | 'objective' | 'isPrd' | 'issue'>;

/** Roughly the most that fits in a model's context together with the project's files. */
const MAX_OBJECTIVE_BYTES = 400_000;

/** Reads an objective from a sentence, the path of a PRD, or a GitHub issue given as `#12` or a URL. It is masked, because it becomes a branch name, a committed PRD and a pull request's title. */
export async function readObjective(cwd: string, given: string): Promise<Objective> {
  const { identity: _, ...objective } = await readWithIdentity(cwd, given);
  return objective;
}

/** `identity` is the part of the objective that names its branch, if that is not all of it. */
export async function readWithIdentity(
  cwd: string,
  given: string,
  base?: string,
): Promise<Objective & { identity?: string }> {
  const text = given.trim();
  if (text === '')
    throw new UserError(
      'There is no objective.',
      'Give a sentence, the path of a PRD, or a GitHub issue; or a plan with --plan.',
    );
  const reference = referenceIn(text);
  if (reference) return readIssue(cwd, reference, base);

  const file = resolve(cwd, text);
  const size =
    text.length < 250 && !text.includes('\n') ? statSync(file, { throwIfNoEntry: false }) : undefined;
  if (!size?.isFile()) {
    if (/^\S+\.(?:md|txt|markdown)$/i.test(text))
      throw new UserError(`There is no file ${file}.`, 'Check the path.');
    const objective = maskInstructions(text);
    return { title: oneLine(objective.split('\n')[0] ?? '', 100), objective };
  }
  if (size.size > MAX_OBJECTIVE_BYTES)
    throw new UserError(
      `${text} is larger than ${MAX_OBJECTIVE_BYTES / 1000} KB.`,
      'Split it, and start a pipeline for each part.',
    );
  const prd = maskInstructions(readText(file) ?? '')
    .replace(/^\uFEFF/, '')
    .replaceAll('\r\n', '\n')
    .trim();
  if (prd === '') throw new UserError(`${text} is empty.`, 'Write down what you want built.');
  return { title: oneLine(/^#+ +(.+)/m.exec(prd)?.[1] ?? basename(file), 100), objective: prd, isPrd: true };
}

/**
 * The same objective always gets the same branch name, so that repeating the command resumes the pipeline and
 * updates the same pull request.
 */
export function branchFor(title: string, identity: string): string {
  return `ralph/${slug(mask(title).toLowerCase(), 40)}-${digest(identity, 4)}`;
}
