import * as z from 'zod';
import type { RepositoryFolder } from '../../folder.ts';

const table = z.record(z.string(), z.unknown()).catch({});
const manifestSchema = z.object({
  require: table,
  'require-dev': table,
  autoload: table,
  'autoload-dev': table,
  config: table,
  scripts: table,
});

/** Reads composer.json. An invalid or missing file counts as empty. */
export async function readComposerManifest({ read }: RepositoryFolder) {
  let manifest = manifestSchema.parse({});
  try {
    manifest = manifestSchema.parse(JSON.parse((await read('composer.json')).trim()));
  } catch {}
  const { config, scripts } = manifest;
  const folderOf = (name: string, usual: string): string =>
    /^[\w./-]+$/.test(String(config[name] ?? '')) ? String(config[name]).replace(/\/$/, '') : usual;
  const vendor = folderOf('vendor-dir', 'vendor');
  const packages = Object.keys({ ...manifest.require, ...manifest['require-dev'] });
  /** A script's commands, with those of the scripts that it calls. */
  const scriptText = (name: string, callers: string[] = []): string =>
    [callers.includes(name) ? [] : (scripts[name] ?? [])]
      .flat()
      .join('\n')
      .replace(/^@([\w:.-]+)/gm, (call, called) =>
        called in scripts ? scriptText(called, [...callers, name]) : call,
      );
  return {
    vendor,
    bin: folderOf('bin-dir', `${vendor}/bin`),
    dependsOn: (pattern: RegExp): boolean => packages.some((name) => pattern.test(name)),
    scriptText,
    scriptNames: Object.keys(scripts),
    listsClasses: !!(
      manifest.autoload.classmap ||
      manifest['autoload-dev'].classmap ||
      config['classmap-authoritative']
    ),
  };
}
