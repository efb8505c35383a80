// Some settings files hold a token beside settings that every build needs, such as the address of a registry.
// A sandboxed process gets a copy of such a file without the tokens.
import { dirname, join, resolve } from 'node:path';
import { readIfPresent, replaceFile } from '../files.ts';
import { digest } from '../store/digest.ts';
import { inHome, locate, textOf } from './user-paths.ts';

/** Patterns for `locate`, and the variable that makes the tool read another file, if it has one. */
const FILES: [patterns: string[], variable?: string][] = [
  [['~/.npmrc', '$NPM_CONFIG_USERCONFIG', '$npm_config_userconfig'], 'npm_config_userconfig'],
  [['~/.gitconfig', '$GIT_CONFIG_GLOBAL'], 'GIT_CONFIG_GLOBAL'],
  [['~/.pip/pip.conf', '$XDG_CONFIG_HOME/pip/pip.conf', '$PIP_CONFIG_FILE'], 'PIP_CONFIG_FILE'],
  [['$XDG_CONFIG_HOME/uv/uv.toml', '$UV_CONFIG_FILE'], 'UV_CONFIG_FILE'],
  [['~/.bundle/config', '$BUNDLE_USER_CONFIG'], 'BUNDLE_USER_CONFIG'],
  [['~/.terraformrc', '$TF_CLI_CONFIG_FILE'], 'TF_CLI_CONFIG_FILE'],
  [['$XDG_CONFIG_HOME/git/config', '$XDG_CONFIG_HOME/pdm/config.toml', '~/.condarc']],
  [
    [
      '~/.yarnrc',
      '~/.yarnrc.yml',
      '~/.bunfig.toml',
      '$XDG_CONFIG_HOME/pnpm/rc',
      '$XDG_CONFIG_HOME/pnpm/auth.ini',
    ],
  ],
  // Where actions/checkout keeps the job's token. The repository's settings include this file.
  [['$RUNNER_TEMP/git-credentials-*']],
  [['$CARGO_HOME/config.toml', '$CARGO_HOME/config']],
  [['~/.m2/settings.xml', '$GRADLE_USER_HOME/gradle.properties', '~/.nuget/NuGet/NuGet.Config']],
];

const SECRET_KEY =
  '(?:token|password|passphrase|[._-]secret|secret_?key|(?:api[._-]?|\\.)key|_auth|authident|extraheader)';
/** A value that only names a variable, such as `${NPM_TOKEN}`, is not a secret. */
const LITERAL = `(?![ \\t"']*(?:\\$|\\r?$))`;
const TOKENS: [RegExp, string][] = [
  [/(:\/\/)(?:[^\s/@:"']*:(?!\$)[^\s/@"']+|(?<=https?:\/\/)[\w-]{20,})@/g, '$1'],
  [/(<(password|passphrase)>)(?!\$)[^<]+(?=<\/\2>)/g, '$1'],
  [/(<name>[^<]*(?:token|authorization)<\/name>\s*<value>)(?!\$)[^<]+/gi, '$1'],
  [/(key="(?:ClearText)?Password"\s+value=")(?!%)[^"]+/gi, '$1'],
  [/<apikeys>.*?<\/apikeys>/gs, ''],
  // A whole line of an INI, TOML, YAML or properties file.
  [new RegExp(`^[^\\n={<]*${SECRET_KEY}["']?[ \\t]*[=: ](?![ \\t]*[=:])${LITERAL}.*$`, 'gim'), ''],
  // A value in an inline table.
  [new RegExp(`(${SECRET_KEY}[ \\t]*[=:][ \\t]*)"(?!\\$)[^"\\n]+"`, 'gi'), '$1""'],
  // Bundler names a server's login after the server.
  [/^BUNDLE_(?!BUILD__|LOCAL__|MIRROR__|GEM__)\S*__\S*: .*$/gm, ''],
];

export const withoutTokens = (text: string): string =>
  TOKENS.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), text);

export interface TokenFile {
  path: string;
  text: string;
  variable: string | undefined;
}

/** The files that the user's git settings include. That is where a token goes when the settings themselves are shared. */
function includedByGit(env: NodeJS.ProcessEnv): string[] {
  const files = new Set(locate(['~/.gitconfig', '$GIT_CONFIG_GLOBAL', '$XDG_CONFIG_HOME/git/config'], env));
  const own = files.size;
  for (const file of files)
    for (const [, path = ''] of textOf([file], env).matchAll(
      /^[ \t]*path[ \t]*=[ \t]*"?([^"#;\r\n]*[^"#;\s])/gim,
    ))
      files.add(path.startsWith('~/') ? inHome(path) : resolve(dirname(file), path));
  return [...files].slice(own);
}

/** The settings files that hold a token, each with its text without the tokens. */
export function tokenFiles(env: NodeJS.ProcessEnv): TokenFile[] {
  const files: typeof FILES = [...FILES, [includedByGit(env)]];
  return files.flatMap(([patterns, variable]) =>
    locate(patterns, env).flatMap((path) => {
      const original = textOf([path], env);
      const text = withoutTokens(original);
      return text === original ? [] : { path, text, variable };
    }),
  );
}

/** Writes the copy into `folder`, and returns its path. */
export function writeCopy({ path, text }: TokenFile, folder: string): string {
  const copy = join(folder, digest(path));
  if (readIfPresent(copy)?.toString() !== text) replaceFile(copy, text);
  return copy;
}
