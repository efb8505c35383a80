import { testLayoutOf } from '../../domain/verification/test-guard/layout.ts';
import { cmake } from './cmake.ts';
import { deno } from './deno.ts';
import { dotnet } from './dotnet.ts';
import { go } from './go.ts';
import { gradle } from './gradle.ts';
import { javascript } from './javascript/index.ts';
import { make } from './make.ts';
import { maven } from './maven.ts';
import { php } from './php.ts';
import { python } from './python/index.ts';
import { ruby } from './ruby.ts';
import { rust } from './rust.ts';
import type { Toolchain } from './toolchain.ts';

export const TOOLCHAINS: readonly Toolchain[] = [
  javascript,
  deno,
  rust,
  go,
  cmake,
  make,
  python,
  maven,
  gradle,
  dotnet,
  ruby,
  php,
];

const MANIFESTS = TOOLCHAINS.flatMap(({ manifests }) => manifests);

/** Whether a file of this name makes its folder a project. */
export function isManifest(name: string, manifests: readonly string[] = MANIFESTS): boolean {
  return manifests.some((one) => (one.startsWith('*') ? name.endsWith(one.slice(1)) : name === one));
}

export const { guardedKind, holdsTests, isNamedAsTest } = testLayoutOf(
  TOOLCHAINS.flatMap(({ guard }) => guard ?? []),
);
