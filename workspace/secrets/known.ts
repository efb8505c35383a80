// The secrets whose values this process knows: those in its environment, the user's shell files and projects' files.
import { escapeRegExp } from '../../domain/text.ts';
import { variablesInHome } from './home.ts';
import { ProjectSecrets } from './project.ts';
import { isTooCommonToMask, secretsInSetting } from './values.ts';

export interface KnownSecret {
  name: string;
  value: string;
  /** The text that must come before a weak password. */
  prefix?: string;
  /** Absent for a secret of the environment or the keyring. */
  project?: ProjectSecrets;
}

export interface KnownMatch {
  secret: KnownSecret;
  start: number;
  end: number;
  /** The secret's own file is committed. Such a secret is masked, but work that has it may land. */
  isCommitted: boolean;
}

/** Masking looks for changed files at most this often. */
const REFRESH_MS = 100;
/** Secrets are searched for by their first characters, so that one pass over a text finds them all. */
const HEAD_LENGTH = 8;

const projects = new Map<string, ProjectSecrets>();
/** A secret stays known after it has left its file, because logs and unlanded work may still hold it. */
const secrets = new Map<string, KnownSecret>();
const formsByHead = new Map<string, { form: string; secret: KnownSecret }[]>();
let heads: RegExp | undefined;
let refreshedAt: number | undefined;
let hasReadEnvironment = false;

/** The parts of a value's base64 that do not depend on the bytes around it, for each of the three alignments. */
function base64Forms(value: string): string[] {
  const bytes = Buffer.from(value);
  const inner = [0, 1, 2].map((skip) =>
    bytes.toString('base64', skip, bytes.length - ((bytes.length - skip) % 3)),
  );
  return [bytes.toString('base64'), ...inner].filter((form) => form.length >= 12);
}

/** The ways in which a secret appears in output: escaped, encoded, line by line, or as bytes read as Latin-1. */
function formsOf({ value, prefix }: KnownSecret): string[] {
  if (prefix) return [prefix + value];
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
  const asCodePoint = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const lines = value.split(/\n|\\n/).map((line) => line.trim());
  return [
    value,
    escaped(value),
    escaped(escaped(value)),
    // Python, Go and PHP escape more characters in JSON.
    escaped(value).replace(/[^ -~]/g, asCodePoint),
    escaped(value).replace(/[&<>]/g, asCodePoint),
    escaped(value).replaceAll('/', '\\/'),
    encodeURIComponent(value.toWellFormed()),
    Buffer.from(value).toString('latin1'),
    ...base64Forms(value),
    ...lines.filter((line) => line.length >= 16 && !line.startsWith('-----') && !/\s|https?:/.test(line)),
  ];
}

function add({ name, ...rest }: KnownSecret): void {
  // The name goes into JSON and into marks without escaping.
  const secret = { ...rest, name: name.replace(/[^\w:.-]/g, '_') };
  const key = (secret.prefix ?? '') + secret.value;
  if (secrets.has(key)) return;
  secrets.set(key, secret);
  for (const form of new Set(formsOf(secret))) {
    const head = form.slice(0, HEAD_LENGTH);
    formsByHead.set(head, [...(formsByHead.get(head) ?? []), { form, secret }]);
  }
  heads = undefined;
}

function projectAt(root: string): ProjectSecrets {
  const project = projects.get(root) ?? new ProjectSecrets(root);
  projects.set(root, project);
  return project;
}

function refresh(): void {
  if (!hasReadEnvironment)
    for (const [name, text = ''] of [...Object.entries(process.env), ...variablesInHome()])
      for (const value of secretsInSetting(name, text, 'environment')) add({ name, value });
  hasReadEnvironment = true;
  if (refreshedAt !== undefined && performance.now() - refreshedAt < REFRESH_MS) return;
  for (const project of projects.values())
    for (const secret of project.readChanges()) add({ ...secret, project });
  refreshedAt = performance.now();
}

/**
 * Makes the secrets in a folder's env files and `.worktreeinclude` files known. The folder need not be a git
 * repository. The files are read when a text is next scanned, and again when they change. Call this again after
 * changing such a file, so that the very next scan sees the change.
 */
export function registerProjectSecrets(root: string): void {
  projectAt(root);
  refreshedAt = undefined;
}

/** Makes the secrets in these files known, as secrets of the project at `root`. The paths are relative to `folder`. */
export function registerSecretFiles(root: string, paths: readonly string[], folder = root): void {
  const project = projectAt(root);
  refresh();
  for (const secret of project.readFiles(folder, paths)) add({ ...secret, project });
}

/** Registers a secret that was not found by its variable name, such as a key from the keyring. */
export function registerSecret(value: string, name: string): void {
  if (!isTooCommonToMask(value)) add({ name, value });
}

export const isPublicValue = (value: string): boolean =>
  [...projects.values()].some(({ publicValues }) => publicValues.has(value));

export function knownSecrets(): KnownSecret[] {
  refresh();
  return [...secrets.values()];
}

/** Finds every form of every known secret. Matches may overlap. */
export function findKnown(text: string): KnownMatch[] {
  refresh();
  if (formsByHead.size === 0) return [];
  heads ??= new RegExp([...formsByHead.keys()].map(escapeRegExp).join('|'), 'g');
  const found: KnownMatch[] = [];
  for (let head = heads.exec(text); head; head = heads.exec(text)) {
    const at = head.index;
    heads.lastIndex = at + 1;
    for (const { form, secret } of formsByHead.get(head[0]) ?? []) {
      const { prefix = '', value, project } = secret;
      if (!text.startsWith(form, at)) continue;
      const committedIn = project?.committedIn(prefix + value) ?? 'nowhere';
      if (committedIn !== 'other files')
        found.push({
          secret,
          start: at + prefix.length,
          end: at + form.length,
          isCommitted: committedIn !== 'nowhere',
        });
    }
  }
  return found;
}
