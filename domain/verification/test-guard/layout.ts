/** How an ecosystem names its tests. A pattern must match whole names at the end of a path. */
export interface GuardPatterns {
  /** Files that test runners discover by name. */
  tests?: RegExp[];
  /** Folders of tests, test helpers and test data. */
  testFolders?: RegExp[];
  /** Files that control what a check runs, or how strictly. */
  config?: RegExp[];
}

/** The patterns that belong to no ecosystem with a toolchain of its own. */
const COMMON: GuardPatterns = {
  tests: [
    /[^/]*_(?:test|spec)\.(?:exs|dart|sh|c|cc|cpp)|[^/]*\.bats/,
    /(?:Test[A-Z][^/]*|[^/]*(?:Tests?|IT))\.swift/,
  ],
  config: [
    /(?:run[-_]?)?(?:check|verify|test|lint|ci|validate)s?(?:[-_][\w-]+)?\.sh/,
    /Package\.swift|[^/]+\.xctestplan|mix\.exs|CMakeLists\.txt|CTest\w+\.cmake/,
  ],
};
/** Matches the folders of tests that every ecosystem uses. */
const TEST_FOLDER =
  /(?:^|\/)(?:[Tt]ests?|__tests__|__mocks__|__fixtures__|e2e|testdata)\/|(?:^|\/)spec\/.*(?<!\.md)$/;
const SNAPSHOT = /(?:^|\/)(?:__snapshots__|snapshots)\/|\.(?:snap|snapshot|golden|ambr)$/;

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

const DISABLED_FOLDER =
  /(?:^|\/)[._]?(?:disabled|skip(?:ped)?|ignored?|old|bak|backup|attic|archived?|broken|wip|quarantine)\//;

export interface TestLayout {
  /** Classifies a file as a test, snapshot or check configuration. */
  guardedKind(path: string): GuardedFileKind | undefined;
  /** Whether a file may contain tests. Any Rust file may, because Rust keeps unit tests next to the code. */
  holdsTests(path: string): boolean;
  isNamedAsTest(path: string): boolean;
}

export function testLayoutOf(ecosystems: readonly GuardPatterns[]): TestLayout {
  const anyOf = (key: keyof GuardPatterns, end: string): RegExp => {
    const sources = [COMMON, ...ecosystems].flatMap((one) => one[key] ?? []).map(({ source }) => source);
    return new RegExp(`(?:^|/)(?:${sources.join('|') || '(?!)'})${end}`);
  };
  const [tests, folders, config] = [anyOf('tests', '$'), anyOf('testFolders', '/'), anyOf('config', '$')];
  const guardedKind = (path: string): GuardedFileKind | undefined => {
    if (SNAPSHOT.test(path)) return 'snapshot';
    if (config.test(path)) return 'config';
    return tests.test(path) || TEST_FOLDER.test(path) || folders.test(path) ? 'test' : undefined;
  };
  return {
    guardedKind,
    holdsTests: (path) => guardedKind(path) === 'test' || path.endsWith('.rs'),
    isNamedAsTest: (path) => tests.test(path) && !DISABLED_FOLDER.test(path),
  };
}

/** Whether a file is a document, and neither test data nor a snapshot. */
export const isDocumentation = (path: string): boolean =>
  DOCUMENTATION.test(path) && !TEST_FOLDER.test(path) && !SNAPSHOT.test(path);
