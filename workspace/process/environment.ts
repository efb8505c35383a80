/**
 * Variables that describe whatever started ralph, and would mislead what ralph starts: a git hook's
 * repository, an npm script's package, a test runner's child mode, an enclosing agent's session.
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
