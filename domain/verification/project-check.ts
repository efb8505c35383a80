/** The kinds of check that a whole project has, in the order in which they run. Tests may need the build's output. */
export const CHECK_KINDS = ['format', 'lint', 'typecheck', 'build', 'test'] as const;
export type CheckKind = (typeof CHECK_KINDS)[number];

/** A configured `verify` command has the kind `test`. */
export interface ProjectCheck {
  kind: CheckKind;
  command: string;
}
