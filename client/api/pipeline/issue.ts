import { UserError } from '../../../domain/errors.ts';
import { type Comment, type Forge, ForgeError } from '../../../domain/forge/forge.ts';
import { issueObjective } from '../../../domain/forge/issue-objective.ts';
import { isTrusted, visibleTitle } from '../../../domain/forge/trust.ts';
import type { PipelineJob } from '../../../domain/run/spec.ts';
import { oneLine } from '../../../domain/text.ts';
import { Git } from '../../../workspace/git/git.ts';
import { currentBranch } from '../../../workspace/git/refs.ts';
import {
  locateForge,
  locateReference,
  openForge,
  parseReference,
  type Reference,
  tokenAdvice,
} from '../../../workspace/github/index.ts';
import { maskInstructions } from '../../../workspace/secrets/mask.ts';
import { openSettings } from '../plan/project.ts';
import { githubOf } from '../preflight/spec.ts';
import { requireTrust } from '../trust/require.ts';

export interface IssueObjective extends Pick<PipelineJob, 'title' | 'objective' | 'issue'> {
  /** The issue's own text. It names the branch, so that a new comment does not start another pipeline. */
  identity: string;
}

function notAnIssue({ number }: Reference, followed: string = String(number)): UserError {
  return new UserError(
    `#${number} is a pull request, not an issue.`,
    `To repair its CI and answer its reviews, run \`ralph pipeline follow ${followed}\`.`,
  );
}

/** The issue that an objective refers to. Null if it is other text. Refuses a list of issues. */
export function referenceIn(text: string): Reference | null {
  const words = text.split(/[\s,;]+|(?<=^#\d+)(?=#)/).filter((word) => word !== '' && word !== 'and');
  const [first = null, ...others] = words.map(parseReference);
  if (!first || others.includes(null)) return null;
  if (others.length === 0) return first;
  throw new UserError(
    `A pipeline takes one issue, and ${words.length} were given.`,
    'Give them a label and run `ralph backlog start --label NAME`, or start them one at a time.',
  );
}

async function trustedComments(forge: Forge, issue: number, bots: readonly string[]): Promise<Comment[]> {
  const trusted: Comment[] = [];
  for (const comment of await forge.comments(issue, 'issue'))
    if (await isTrusted(forge, comment.author, bots)) trusted.push(comment);
  return trusted;
}

/** Reads an issue that the user has named. Its text is the user's choice whoever wrote it, but its comments are not. */
export async function readIssue(cwd: string, reference: Reference, base?: string): Promise<IssueObjective> {
  const project = openSettings({ cwd });
  await requireTrust(project);
  const { root, settings } = project;
  const git = new Git(root);
  const github = githubOf(settings.github);
  const branch = base ?? (await currentBranch(git));
  const own = await locateForge(git, github, { remote: settings.pipeline.remote ?? null, branch });
  const location = locateReference(reference, github, own);
  const { number, repository } = reference;
  // In another repository, the number alone would mean another pull request.
  const followed =
    repository && location !== own
      ? `https://${repository.host}/${repository.name}/pull/${number}`
      : undefined;
  if (reference.kind === 'pull_request') throw notAnIssue(reference, followed);
  if ('reason' in location)
    throw new UserError(
      `ralph cannot determine which GitHub repository that issue is in. ${location.reason}`,
      repository ? 'Or give its text as the objective.' : "Or give the issue's URL.",
    );

  const forge = openForge(location);
  try {
    const issue = await forge.issue(number);
    if (!issue) throw new ForgeError('it does not exist, or has been moved', 'not_found');
    if (issue.isPullRequest) throw notAnIssue(reference, followed);
    const [title, body] = [issue.title, issue.body].map((text) => maskInstructions(text));
    return {
      title: oneLine(maskInstructions(visibleTitle(issue.title)), 100),
      objective: maskInstructions(issueObjective(issue, await trustedComments(forge, number, github.bots))),
      identity: `${title}\n\n${body}`.trim(),
      // Only link an issue of this repository. For any other, "Closes #12" would close the wrong issue.
      ...(location === own && { issue: number }),
    };
  } catch (error) {
    if (!(error instanceof ForgeError)) throw error;
    const isTemporary = error.kind === 'rate_limit' || error.kind === 'unavailable';
    throw new UserError(
      `Cannot read issue ${number} of ${location.upstream.name}: ${error.message.replace(/\.$/, '')}.`,
      isTemporary
        ? 'Try again later.'
        : `Check its number. A private repository needs a token. ${tokenAdvice(location)}.`,
    );
  }
}
