import { existsSync } from 'node:fs';
import { UserError } from '../../../domain/errors.ts';
import type { PipelineJob, RunOptions } from '../../../domain/run/spec.ts';
import { oneLine } from '../../../domain/text.ts';
import { Git } from '../../../workspace/git/git.ts';
import { currentBranch, isAncestor, resolveCommit } from '../../../workspace/git/refs.ts';
import { errorsOf } from '../../../workspace/plan/read.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { lastRunOn } from '../../../workspace/store/earlier-runs.ts';
import { openProject } from '../plan/project.ts';

export type AgentOptions = Pick<
  RunOptions,
  'provider' | 'model' | 'agentCommand' | 'sandbox' | 'maxCost' | 'maxTokens' | 'maxTime'
>;

/** The options for the named agent. If no agent is named, uses the agent of the checkout's last run. */
export function agentOf(checkout: Checkout, named: AgentOptions): AgentOptions {
  const { provider, model, agentCommand } = checkout.spec.read()?.options ?? {};
  const given = Object.fromEntries(Object.entries(named).filter(([, value]) => value !== undefined));
  return named.provider || named.agentCommand ? given : { provider, model, agentCommand, ...given };
}

async function defaultBranch(git: Git): Promise<string | undefined> {
  const remote = (await git.ask(['symbolic-ref', '--short', 'refs/remotes/origin/HEAD']))?.replace(
    /^origin\//,
    '',
  );
  for (const name of [remote, 'main', 'master'])
    if (name && (await resolveCommit(git, `refs/heads/${name}`))) return name;
  return undefined;
}

/**
 * The run options for a standalone review or push. If no branch is named, uses the last run's branch when the
 * checkout does not contain its work, or when pushing from the default branch. Otherwise uses the current
 * branch.
 */
export async function branchJob(
  checkout: Checkout,
  cwd: string,
  kind: 'review' | 'scm',
  asked: { branch?: string; base?: string },
): Promise<RunOptions & { job: PipelineJob }> {
  const git = new Git(checkout.root);
  const last = checkout.spec.read();
  const [current, mainBranch] = await Promise.all([currentBranch(git), defaultBranch(git)]);
  const tip = last && (await resolveCommit(git, `refs/heads/${last.branch}`));
  const useLastRun =
    tip && (!(await isAncestor(git, tip, 'HEAD')) || (kind === 'scm' && current === mainBranch));
  const head = asked.branch ?? (useLastRun ? last.branch : current) ?? undefined;
  for (const name of [head, asked.base])
    if (name && !(await resolveCommit(git, name)))
      throw new UserError(`There is no branch ${oneLine(name)} with a commit.`, 'Check its name.');
  const ours = head ? lastRunOn(checkout, head)?.spec : undefined;
  const base =
    asked.base ??
    ours?.options.job?.base ??
    ours?.startBranch ??
    (mainBranch === head ? undefined : mainBranch);
  if (kind === 'scm' && (!head || !base || head === base))
    throw new UserError(
      'There is no branch to publish.',
      'Name it with --branch, and the branch to merge it into with --base.',
    );

  const found = ours
    ? ours.options.plan
    : await openProject({ cwd }).then(
        ({ plan, paths }) => (errorsOf(plan).length === 0 ? paths.plan : undefined),
        () => undefined,
      );
  const title =
    ours?.options.job?.title ??
    (await git.ask(['log', '-1', '--no-show-signature', '--format=%s', head ?? 'HEAD', '--'])) ??
    kind;
  return {
    cwd,
    ...(found && existsSync(found) && { plan: found }),
    // Pass the branch on, because a generated plan is stored under its branch's name.
    ...(ours && (ours.options.job || head !== current) && { branch: ours.branch }),
    verify: ours?.options.verify,
    job: {
      kind,
      title,
      objective: '',
      head,
      base,
      issue: ours?.options.job?.issue,
      prPerParent: ours?.options.job?.prPerParent,
    },
  };
}
