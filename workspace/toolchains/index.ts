import { testLayoutOf } from '../../domain/verification/test-guard/layout.ts';
import { cmake } from './ecosystems/cmake.ts';
import { deno } from './ecosystems/deno.ts';
import { dotnet } from './ecosystems/dotnet.ts';
import { go } from './ecosystems/go.ts';
import { javascript } from './ecosystems/javascript/index.ts';
import { gradle } from './ecosystems/jvm/gradle.ts';
import { maven } from './ecosystems/jvm/maven.ts';
import { make } from './ecosystems/make.ts';
import { php } from './ecosystems/php/index.ts';
import { python } from './ecosystems/python/index.ts';
import { ruby } from './ecosystems/ruby.ts';
import { rust } from './ecosystems/rust.ts';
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
