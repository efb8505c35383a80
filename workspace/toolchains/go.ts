import { join } from 'node:path';
import type { ProjectCheck } from '../../domain/verification/project-check.ts';
import { pathsIn, settingIn } from '../sandbox/user-paths.ts';
import type { ProjectFolder } from './folder.ts';
import { checksThatApply, movedBy, type Toolchain } from './toolchain.ts';

const GO_SETTINGS = ['$XDG_CONFIG_HOME/go/env', '~/Library/Application Support/go/env'];
const goPath = (env: NodeJS.ProcessEnv): string =>
  pathsIn(env.GOPATH || settingIn(GO_SETTINGS, 'GOPATH', env))[0] ?? 'go';

function goChecks({ has }: ProjectFolder): ProjectCheck[] {
  if (!has('go.mod')) return [];
  return checksThatApply([
    // gofmt exits with 0 even if it lists unformatted files.
    ['format', 'files=$(gofmt -l .) && ! echo "$files" | grep -v -e ^vendor/ -e ^$', true],
    ['lint', 'go vet ./...', true],
    ['lint', 'golangci-lint run', ['yml', 'yaml', 'toml', 'json'].some((type) => has(`.golangci.${type}`))],
    // Without -o, a module with a single program would get that program written into its folder. Stamping
    // the program with its commit can fail in a worktree, which Go does not recognise as a repository.
    ['build', 'go build -buildvcs=false -o /dev/null ./...', true],
  ]);
}

export const go: Toolchain = {
  manifests: ['go.mod'],
  setup(folder) {
    const root = folder.upwards().find(({ has }) => has('go.sum'));
    return root
      ? [{ command: 'go mod download', folder: root.path, inputs: [root.fromRoot('go.sum')], produces: null }]
      : [];
  },
  test: ({ has }) => (has('go.mod') ? 'go test ./...' : null),
  checks: goChecks,
  build: ({ has }) => (has('go.mod') ? 'go build ./...' : null),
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
  guard: { tests: [/[^/]*_(?:test|spec)\.go/], config: [/go\.work|go\.mod/] },
};
