import { join } from 'node:path';
import { type CommitConvention, learnConvention } from '../../../domain/commit/convention.ts';
import { subjectOf, topicOfBookkeeping } from '../../../domain/commit/subject.ts';
import { TASK_TRAILER } from '../../../domain/verification/evidence.ts';
import { readIfPresent } from '../../files.ts';
import { namesIn } from '../../paths.ts';
import type { Git } from '../git.ts';

const CONFIGURATION =
  /^(?:commitlint\.config\.\w+|\.commitlintrc(?:\.\w+)?|\.czrc|\.?cz\.(?:toml|json|ya?ml)|cog\.toml)$/;
/** Files that may set up a tool for Conventional Commits, among other things. */
const MAY_NAME_A_TOOL = [
  'package.json',
  'pyproject.toml',
  '.pre-commit-config.yaml',
  'lefthook.yml',
  '.husky/commit-msg',
  '.git/hooks/commit-msg',
];
const TOOL = /commitlint|commitizen|conventional-pre-commit/;

/** The subjects of the latest commits that landed no task, newest first. */
async function recentSubjects(git: Git): Promise<string[]> {
  const others = ['--no-merges', '--invert-grep', `--grep=^${TASK_TRAILER}: `];
  const log = await git.ask(['log', '--max-count=50', '--no-show-signature', '--format=%s', ...others]);
  return log ? log.split('\n') : [];
}

export async function readConvention(git: Git): Promise<CommitConvention> {
  const read = (name: string): string => {
    try {
      return readIfPresent(join(git.cwd, name))?.toString() ?? '';
    } catch {
      // In a linked worktree, .git is a file.
      return '';
    }
  };
  const texts = [
    ...namesIn(git.cwd).flatMap((name) => (CONFIGURATION.test(name) ? read(name) : [])),
    ...MAY_NAME_A_TOOL.map(read).filter((text) => TOOL.test(text)),
  ];
  const [subjects, signOff] = await Promise.all([
    recentSubjects(git),
    git.ask(['config', '--type=bool', 'format.signOff']),
  ]);
  return learnConvention({
    subjects,
    configuration: texts.length > 0 ? texts.join('\n') : null,
    signOff: signOff === 'true',
  });
}

/** The `Signed-off-by` trailer, if the user has asked git to add one. */
export async function signOffOf(git: Git, { signOff }: CommitConvention): Promise<string[]> {
  return signOff
    ? [`Signed-off-by: ${(await git.run(['var', 'GIT_COMMITTER_IDENT'])).replace(/>.*/, '>')}`]
    : [];
}

/** The message of a commit that lands no task, in the project's style. */
export async function bookkeepingMessage(
  git: Git,
  template: string | null,
  title: string,
  { body = '', trailers = [] as string[] } = {},
): Promise<string> {
  const convention = await readConvention(git);
  const subject = subjectOf(topicOfBookkeeping(title), { convention, template });
  return [subject, body, [...trailers, ...(await signOffOf(git, convention))].join('\n')]
    .filter(Boolean)
    .join('\n\n');
}
