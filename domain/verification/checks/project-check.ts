/** The kinds of check that a whole project has, in the order in which they run. Tests may need the build's output. */
export const CHECK_KINDS = ['format', 'lint', 'typecheck', 'build', 'test'] as const;
export type CheckKind = (typeof CHECK_KINDS)[number];

/** A configured `verify` command has the kind `test`. */
export interface ProjectCheck {
  kind: CheckKind;
  command: string;
}

/** What a check ran on: a task's work, a commit of the branch, or one of the trees that the work is compared with. */
export const CHECK_PURPOSES = [
  'candidate',
  'commit',
  'base',
  'base_tests',
  'without_builders_tests',
  'base_with_new_tests',
  'without_plan',
] as const;
export type CheckPurpose = (typeof CHECK_PURPOSES)[number];

/** gofmt exits with 0 even if it lists unformatted files, and cannot leave out a folder. */
export const GOFMT_CHECK =
  'files=$(gofmt -l .) && ! echo "$files" | grep -v -e ^vendor/ -e node_modules/ -e ^$';

/** A check's command for a person to read, without the shell code that ralph puts around a tool. */
export function shortCommand(command: string): string {
  return command.replaceAll(GOFMT_CHECK, 'gofmt -l .');
}
