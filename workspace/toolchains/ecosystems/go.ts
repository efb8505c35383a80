import { join, posix } from 'node:path';
import { GOFMT_CHECK, type ProjectCheck } from '../../../domain/verification/checks/project-check.ts';
import { pathsIn, settingIn } from '../../sandbox/user-paths.ts';
import type { ProjectFolder, RepositoryFolder } from '../folder.ts';
import { checksThatApply, movedBy, type Setup, type Toolchain } from '../toolchain.ts';

const GO_SETTINGS = ['$XDG_CONFIG_HOME/go/env', '~/Library/Application Support/go/env'];
const goPath = (env: NodeJS.ProcessEnv): string =>
  pathsIn(env.GOPATH || settingIn(GO_SETTINGS, 'GOPATH', env))[0] ?? 'go';

/** The pattern for all of a folder's packages. In a workspace's root, `./...` leaves out the other modules. */
function packagesOf({ has }: ProjectFolder): string | undefined {
  if (has('go.work')) return "$(go list -m -f '{{.Path}}/...')";
  return has('go.mod') ? './...' : undefined;
}

async function workspaceModules(folder: RepositoryFolder): Promise<string[]> {
  const text = (await folder.read('go.work')).replace(/\/\/.*/g, '');
  const paths = [...text.matchAll(/^\s*use\s*(?:\(([^)]*)\)|(.+))/gm)]
    .flatMap(([, block, single]) => (block ?? single ?? '').split('\n'))
    .map((line) => line.trim().replace(/^["`]|["`]$/g, ''));
  return paths.filter(Boolean).map(folder.fromRoot);
}

async function downloadModules(folder: ProjectFolder): Promise<Setup[]> {
  const root = folder.upwards().find(({ has }) => has('go.mod') || has('go.work'));
  if (!root) return [];
  if (root.has('vendor/modules.txt')) return [];
  const modules = await workspaceModules(root);
  if (
    !root.has('go.sum') &&
    modules.length === 0 &&
    !/^\s*(?:require|toolchain)\b/m.test(await root.read('go.mod'))
  )
    return [];
  const ignoresSums = /^\/?go\.sum\s*$/m.test(await root.read('.gitignore')) && !root.has('go.sum');
  return [
    {
      // Only `all` writes go.sum. If git does not ignore that file, work that omits it must fail as it does in a clone.
      command: ignoresSums ? 'go mod download all' : 'go mod download',
      folder: root.path,
      inputs: [
        root.fromRoot('go.work'),
        ...[root.path, ...modules].flatMap((path) =>
          ['go.mod', 'go.sum'].map((name) => posix.join(path, name)),
        ),
      ],
      produces: null,
      requires: { program: 'go', install: 'Install Go from https://go.dev/dl.' },
    },
  ];
}

function goChecks(folder: ProjectFolder): ProjectCheck[] {
  const packages = packagesOf(folder);
  if (!packages) return [];
  const usesLinter = ['yml', 'yaml', 'toml', 'json'].some((type) => folder.has(`.golangci.${type}`));
  return checksThatApply([
    ['format', GOFMT_CHECK, true],
    ['lint', `go vet ${packages}`, true],
    ['lint', 'golangci-lint run', usesLinter && folder.has('go.mod')],
    // Without -o, a module with a single program would get that program written into its folder. Stamping
    // the program with its commit can fail in a worktree, which Go does not recognise as a repository.
    ['build', `go build -buildvcs=false -o /dev/null ${packages}`, true],
  ]);
}

export const go: Toolchain = {
  manifests: ['go.mod', 'go.work'],
  setup: downloadModules,
  test: (folder) => (packagesOf(folder) ? `go test ${packagesOf(folder)}` : null),
  checks: goChecks,
  build: (folder) => (packagesOf(folder) ? `go build ${packagesOf(folder)}` : null),
  // Go refuses to work on a module that the workspace does not list, so no such module is a part.
  covers: ({ has }) => has('go.work'),
  nestsProjects: true,
  sandbox: ({ env, nativeCache }) => ({
    caches: {
      'go-build': movedBy('GOCACHE', join(nativeCache, 'go-build')),
      'go-modules': {
        ...movedBy('GOMODCACHE', settingIn(GO_SETTINGS, 'GOMODCACHE', env) ?? join(goPath(env), 'pkg/mod')),
        shared: { program: 'go', folders: ['cache/download'] },
      },
    },
    xdgCaches: ['GOLANGCI_LINT_CACHE', 'STATICCHECK_CACHE'],
    stores: { go: [join(goPath(env), 'pkg/sumdb')] },
  }),
  guard: { tests: [/[^/]*_(?:test|spec)\.go/], config: [/go\.work|go\.mod|\.golangci\.\w+/] },
};
