/** Matches files that test runners discover by name. */
const TEST_NAME =
  /(?:^|\/)(?:[^/]*[._-](?:test|spec|cy|e2e)\.[cm]?[jt]sx?|test(?:-[^/]*)?\.[cm]?[jt]s|test_[^/]*\.py|[^/]*_(?:test|spec)\.(?:py|go|rb|exs|dart|sh|c|cc|cpp)|[^/]*\.bats|tests\.(?:py|rs)|(?:Test[A-Z][^/]*|[^/]*(?:Tests?|IT))\.(?:java|kt|scala|cs|fs|php|swift))$/;
/** Matches folders of tests, test helpers and test data. */
const TEST_FOLDER =
  /(?:^|\/)(?:[Tt]ests?|[^/]+\.\w*Tests?|__tests__|__mocks__|__fixtures__|e2e|testdata)\/|(?:^|\/)spec\/.*(?<!\.md)$/;
const SNAPSHOT = /(?:^|\/)(?:__snapshots__|snapshots)\/|\.(?:snap|snapshot|golden|ambr)$/;

/** Matches files that control what a check runs, or how strictly. */
const CONFIG = new RegExp(
  `(?:^|/)(?:${[
    '(?:GNUm|[Mm])akefile|[^/]+\\.mk|[Jj]ustfile|Taskfile\\.ya?ml',
    'package\\.json|deno\\.jsonc?|\\.npmrc|\\.yarnrc(?:\\.yml)?|bunfig\\.toml|pnpm-workspace\\.yaml|turbo\\.json',
    '(?:jest|vitest|vite|playwright|cypress|karma|ava|babel|eslint|wdio)\\.(?:config|conf|setup|workspace)\\.[\\w.]+|setupTests\\.\\w+',
    '\\.(?:mocha|nyc|c8|babel|eslint|tap)rc(?:\\.\\w+)?|\\.eslintignore|tsconfig[\\w.-]*\\.json|biome\\.jsonc?',
    'conftest\\.py|(?:site|user)customize\\.py|\\.?pytest\\.(?:ini|toml)|tox\\.ini|setup\\.cfg|noxfile\\.py|\\.coveragerc|pyproject\\.toml',
    // `python -m` would import such a file instead of the real test runner.
    '(?:_?pytest|unittest)(?:\\.py|/__(?:init|main)__\\.py)',
    'Cargo\\.toml|\\.cargo/config(?:\\.toml)?|go\\.work|go\\.mod',
    'pom\\.xml|(?:build|settings)\\.gradle(?:\\.kts)?|gradlew|mvnw|\\.mvn/[\\w.]+|junit-platform\\.properties|testng\\.xml',
    '(?:run[-_]?)?(?:check|verify|test|lint|ci|validate)s?(?:[-_][\\w-]+)?\\.sh',
  ].join('|')})$`,
);

const HOOK_SETTING =
  /(?:^|\/)(?:(?:\.husky|\.?git[-_]?hooks|\.hooks|\.lefthook)\/|(?:\.pre-commit-config\.ya?ml|prek\.toml|\.?lefthook(?:-local)?\.\w+|\.overcommit\.yml|captainhook\.json|\.?simple-git-hooks\.\w+|\.(?:husky|lintstaged|commitlint)rc(?:\.\w+)?|(?:husky|lint-staged|commitlint)\.config\.\w+)$)/;
const CI_WORKFLOW =
  /^(?:\.(?:github|gitea|forgejo)\/(?:workflows|actions)|\.(?:circleci|buildkite|woodpecker|ci|azure-pipelines|semaphore)|\.gitlab\/ci)\/|(?:^|\/)(?:Jenkinsfile|[^/]*\.gitlab-ci\.ya?ml|\.?(?:travis|drone|woodpecker|cirrus|appveyor|azure-pipelines|bitbucket-pipelines|cloudbuild|buildspec)\.ya?ml)$/;

const STARTUP_SETTING =
  /(?:^|\/)(?:\.envrc|\.mcp\.json|opencode\.jsonc?|\.claude\/(?:settings[\w.]*\.json|hooks\/.+)|\.(?:codex|gemini|cursor)\/(?:config\.toml|(?:settings|hooks|mcp)\.json)|\.opencode\/(?:plugins?|tools?)\/.+|\.github\/hooks\/.+|\.vscode\/(?:tasks|mcp)\.json)$/;

/** Whether a file can name commands that the user's shell, editor or agent runs just because it opens the project. */
export const isStartupSetting = (path: string): boolean => STARTUP_SETTING.test(path);

/** Whether a file is a git hook or a hook manager's settings, judging by its path. */
export const isHookSetting = (path: string): boolean => HOOK_SETTING.test(path);

export const isCiWorkflow = (path: string): boolean => CI_WORKFLOW.test(path);

const DOCUMENTATION =
  /\.(?:md|markdown|rst|adoc)$|(?:^|\/)(?:README|LICEN[CS]E|CHANGELOG|NOTICE|AUTHORS)(?:\.txt)?$|(?:^|\/)docs?\/.*(?<!requirements|CMakeLists)\.(?:txt|png|jpe?g|gif|svg|webp|pdf)$/i;

const LOCKFILE = /(?:^|\/)(?:[\w-]+[.-]lock(?:b|\.json|\.yaml)?|npm-shrinkwrap\.json|go\.sum)$/;

export const isLockfile = (path: string): boolean => LOCKFILE.test(path);

export type GuardedFileKind = 'test' | 'snapshot' | 'config';

/**
 * Classifies a file as a test, snapshot or check configuration, by the usual layouts of JavaScript, Python,
 * Go, Rust, Java, .NET, Ruby and PHP.
 */
export function guardedKind(path: string): GuardedFileKind | undefined {
  if (SNAPSHOT.test(path)) return 'snapshot';
  if (CONFIG.test(path)) return 'config';
  return TEST_NAME.test(path) || TEST_FOLDER.test(path) ? 'test' : undefined;
}

/** Whether a file may contain tests. Any Rust file may, because Rust keeps unit tests next to the code. */
export const holdsTests = (path: string): boolean => guardedKind(path) === 'test' || path.endsWith('.rs');

const DISABLED_FOLDER =
  /(?:^|\/)[._]?(?:disabled|skip(?:ped)?|ignored?|old|bak|backup|attic|archived?|broken|wip|quarantine)\//;

export const isNamedAsTest = (path: string): boolean => TEST_NAME.test(path) && !DISABLED_FOLDER.test(path);

export const isDocumentation = (path: string): boolean => DOCUMENTATION.test(path) && !guardedKind(path);
