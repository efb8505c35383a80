// Formatters and linters do not read `.git/info/exclude`, and ralph must not edit the project's own ignore files.
// So `.ralph/` gets settings of its own, which make these tools skip the run files.
import { lstatSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { stringify } from 'yaml';
import { readIfPresent, replaceFile } from '../../files.ts';
import { formatJson, type JsonLayout } from '../../formatters/json.ts';
import {
  findPrettierConfig,
  PRETTIER_CONFIG,
  type PrettierConfig,
} from '../../formatters/prettier-config.ts';
import { BIOME_CONFIG, planLayoutFor, usesBiome2, usesTool } from '../../formatters/style.ts';
import { filesIn } from '../../git/project-files.ts';
import { RUN_FILES, TOOL_FILES } from './git-rules.ts';

const NOTICE = 'ralph writes this file at the start of each run, so that its run files are skipped.';
const SKIPPED = [...RUN_FILES, ...Object.values(TOOL_FILES)];
const GLOBS = SKIPPED.map((pattern) => pattern.replace(/\/$/, '/**'));
const SKIP = { requirePragma: true, parser: 'yaml' };

/**
 * Prettier has no nested ignore file. With `requirePragma` it skips a file that has no `@format` comment, but not a
 * JSON file, so all files are declared to be YAML. The nearest configuration replaces the project's, so that one is
 * copied for the plan and the other tracked files. If it cannot be read, Prettier skips those files too.
 */
function prettierRules(config: PrettierConfig | undefined): string {
  if (config?.module) return stringify(`./${TOOL_FILES.prettierLoader}`);
  if (config && !config.settings) return stringify({ overrides: [{ files: '*', options: SKIP }] });
  const overrides = [...(config?.settings?.overrides ?? []), { files: GLOBS, options: SKIP }];
  // A plugin's path may be relative to the project's configuration.
  return stringify({ ...config?.settings, plugins: undefined, overrides });
}

/** Has Prettier load settings that are a program or a package, and add the rule. Prettier 2 cannot await them. */
function prettierLoader(module: string, fromFolder: string): string {
  const name = JSON.stringify(module.startsWith('.') ? join(fromFolder, module) : module);
  return `const locate = (plugin) =>
  typeof plugin === 'string' && plugin.startsWith('.')
    ? require('path').join(__dirname, ${JSON.stringify(fromFolder)}, plugin)
    : plugin;
const extend = (loaded) => {
  if (loaded.then) return loaded.then(extend);
  if (loaded.default) return extend(loaded.default);
  const overrides = [...(loaded.overrides || []), ${JSON.stringify({ files: GLOBS, options: SKIP })}];
  return { ...loaded, plugins: (loaded.plugins || []).map(locate), overrides };
};
try {
  module.exports = extend(require(${name}));
} catch {
  module.exports = extend(import(${name}));
}
`;
}

/** Biome adds these patterns to the project's own. If the project has none, Biome skips the whole folder. */
function biomeRules(layout: JsonLayout): string {
  const settings = { root: false, extends: '//', files: { includes: GLOBS.map((glob) => `!${glob}`) } };
  // Biome 2.0 checks the layout of its own configuration, even if that is excluded.
  return formatJson(JSON.stringify(settings, null, 2), layout);
}

/** Writes the settings for the tools of the project in this folder of the repository. */
export async function addRunFileToolRules(root: string, project: string): Promise<void> {
  const files = filesIn(root);
  const folder = join(project, '.ralph');
  /** Writes nothing if the user or another program has a file there whose name matches `sameKind`. */
  const write = (name: string, sameKind: RegExp, text: string): void => {
    const isOurs = (path: string): boolean =>
      lstatSync(path).isFile() && !!readIfPresent(path)?.includes(NOTICE);
    const present = (files.list?.(folder) ?? []).filter((path) => sameKind.test(basename(path)));
    if (present.every((path) => isOurs(join(root, path)))) replaceFile(join(root, folder, name), text, 0o644);
  };

  const rules = SKIPPED.map((pattern) => `/${pattern}\n`).join('');
  write(TOOL_FILES.git, /^\.gitignore$/, `# ${NOTICE}\n${rules}`);
  const prettier = await findPrettierConfig(files, project);
  if (prettier?.module) {
    const loader = prettierLoader(prettier.module, relative(folder, dirname(prettier.path)));
    write(TOOL_FILES.prettierLoader, /^\.prettier-loader$/, `// ${NOTICE}\n${loader}`);
  }
  write(TOOL_FILES.prettier, PRETTIER_CONFIG, `# ${NOTICE}\n${prettierRules(prettier)}`);
  if (await usesTool(files, project, 'markdownlint'))
    write(TOOL_FILES.markdownlint, /^\.markdownlint-cli2\./, `# ${NOTICE}\n${stringify({ ignores: GLOBS })}`);
  if (await usesBiome2(files, project))
    write(TOOL_FILES.biome, BIOME_CONFIG, `// ${NOTICE}\n${biomeRules(await planLayoutFor(files, project))}`);
}
