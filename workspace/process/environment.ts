/**
 * Variables that are not passed on to child processes. They describe the process that started ralph (a git
 * hook, an npm script, a test runner or another agent), and would mislead the child.
 */
const INHERITED_CONTEXT =
  /^(?:GIT_(?:DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR)|npm_(?:package_.*|lifecycle_.*|command|config_local_prefix)|INIT_CWD|OLDPWD|PWD|NODE_TEST_CONTEXT|CLAUDECODE|CLAUDE_CODE_ENTRYPOINT)$/;

let inherited: Record<string, string> | undefined;

/** The environment for a process that runs in `cwd`. */
export function childEnvironment(cwd: string, extra: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  inherited ??= Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      value === undefined || INHERITED_CONTEXT.test(name) ? [] : [[name, value]],
    ),
  );
  return { ...inherited, PWD: cwd, ...extra };
}
