import { statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import * as z from 'zod';
import { messageOf, UserError } from '../../../domain/errors.ts';
import type { PipelineJob } from '../../../domain/run/spec.ts';
import { oneLine, slug } from '../../../domain/text.ts';
import { readText } from '../../../workspace/files.ts';
import { Git } from '../../../workspace/git/git.ts';
import {
  chooseRemote,
  connect,
  findToken,
  repositoryAt,
  repositoryOf,
} from '../../../workspace/remote/github.ts';
import { mask, maskInstructions, maskStrings } from '../../../workspace/secrets/mask.ts';
import { digest } from '../../../workspace/store/digest.ts';
import { openSettings } from '../plan/project.ts';
import { githubOf } from '../preflight/index.ts';
import { requireTrust } from '../trust/require.ts';

export type Objective = Pick<PipelineJob, 'title' | 'objective' | 'isPrd' | 'issue'>;

/** Roughly the most that fits in a model's context together with the project's files. */
const MAX_OBJECTIVE_BYTES = 400_000;
const ISSUE = /^(?:#|(https?:\/\/[^/]+\/[^/]+\/[^/]+)\/issues\/)(\d+)\/?(?:#.*)?$/;

/** Reads an objective from a sentence, the path of a PRD, or a GitHub issue given as `#12` or a URL. It is masked, because it becomes a branch name, a committed PRD and a pull request's title. */
export async function readObjective(cwd: string, given: string): Promise<Objective> {
  const text = given.trim();
  if (text === '')
    throw new UserError(
      'There is no objective.',
      'Give a sentence, the path of a PRD, or a GitHub issue; or a plan with --plan.',
    );
  const [, repository, number] = ISSUE.exec(text) ?? [];
  if (number) return readIssue(cwd, repository, Number(number));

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

async function readIssue(cwd: string, url: string | undefined, issue: number): Promise<Objective> {
  const project = openSettings({ cwd });
  await requireTrust(project);
  const { root, settings } = project;
  const git = new Git(root);
  const remote = await chooseRemote(git, settings.pipeline.remote ?? null, null);
  const own = remote && (await repositoryOf(git, remote, githubOf(settings.github)));
  const repository = url ? repositoryAt(url, { ...githubOf(settings.github), repository: null }) : own;
  if (!repository)
    throw new UserError(
      'ralph cannot determine which GitHub repository that issue is in.',
      'Give its URL, or set `api_url` under [github].',
    );
  const { owner, repo } = repository;
  try {
    const { data } = await (await connect(repository, await findToken(repository))).issues.get({
      owner,
      repo,
      issue_number: issue,
    });
    const { title, body } = maskStrings(
      z.object({ title: z.string(), body: z.string().catch('') }).parse(data),
      maskInstructions,
    );
    // Only link an issue of this repository. For any other, "Closes #12" would close the wrong issue.
    const closes = own && own.owner === owner && own.repo === repo;
    return { title: oneLine(title, 100), objective: `${title}\n\n${body}`.trim(), ...(closes && { issue }) };
  } catch (error) {
    throw new UserError(
      `Cannot read issue ${issue} of ${owner}/${repo}: ${oneLine(messageOf(error).replace(/ - https:\S+$/, ''))}.`,
      'Check its number. A private repository needs GITHUB_TOKEN, or `gh auth login`.',
    );
  }
}

/**
 * The same objective always gets the same branch name, so that repeating the command resumes the pipeline and
 * updates the same pull request.
 */
export function branchFor(title: string, identity: string): string {
  return `ralph/${slug(mask(title).toLowerCase(), 40)}-${digest(identity, 4)}`;
}
