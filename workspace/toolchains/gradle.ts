import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { inHome } from '../sandbox/user-paths.ts';
import { movedBy, type Toolchain } from './toolchain.ts';

export const gradle: Toolchain = {
  manifests: ['build.gradle', 'build.gradle.kts'],
  build: ({ has }) => (has('gradlew') ? './gradlew assemble' : null),
  sandbox: ({ env }) => ({
    caches: {
      gradle: {
        ...movedBy('GRADLE_USER_HOME', '.gradle', { 'wrapper/dists': 3, jdks: 1 }),
        linked: ['gradle.properties', 'init.d', 'init.gradle', 'init.gradle.kts'],
      },
    },
    variables(moved): Record<string, string> {
      const caches = join(inHome(env.GRADLE_USER_HOME || '.gradle'), 'caches');
      if (!moved.GRADLE_USER_HOME || !existsSync(join(caches, 'modules-2'))) return {};
      return { GRADLE_RO_DEP_CACHE: env.GRADLE_RO_DEP_CACHE || caches };
    },
  }),
  guard: { config: [/(?:build|settings)\.gradle(?:\.kts)?|gradlew/] },
};
