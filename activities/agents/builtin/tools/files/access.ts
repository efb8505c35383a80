import { lstatSync, readFileSync, readlinkSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { codeOf } from '../../../../../domain/errors.ts';
import { maskForModel } from '../../../../../workspace/secrets/marks.ts';
import { sha256 } from '../../../../../workspace/store/digest.ts';
import { ToolError } from '../tool.ts';
import { type DecodedText, decodeFile } from './encoding.ts';

const MAX_FILE_BYTES = 10 << 20;

/** The folder tree that file tools may access. `hidden` is ralph's home, if that is inside `root`. */
export interface FileScope {
  root: string;
  cwd: string;
  hidden: string | null;
}

/** Unlike the function in domain/paths.ts, this also works if `folder` is `/`. */
export const isWithin = (folder: string, path: string): boolean =>
  !`${relative(folder, path)}/`.startsWith('../');

/** Resolves a path's symlinks, including a link whose target does not exist yet. */
function resolveLinks(path: string, links = 0): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT' || links > 40) throw error;
    const folder = resolveLinks(dirname(path), links);
    const own = join(folder, basename(path));
    const linked = lstatSync(own, { throwIfNoEntry: false })?.isSymbolicLink();
    return linked ? resolveLinks(resolve(folder, readlinkSync(own)), links + 1) : own;
  }
}

export function isAccessible({ root, hidden }: FileScope, real: string): boolean {
  // On macOS, `.GIT` is the same folder as `.git`.
  const inGit = relative(root, real).toLowerCase().split('/').includes('.git');
  return isWithin(root, real) && !inGit && !(hidden && isWithin(hidden, real));
}

/** Resolves a path given by the model to a real path. Throws if file tools may not access it. */
export function resolveToolPath(area: FileScope, given: string): string {
  const real = resolveLinks(resolve(area.cwd, given));
  if (isAccessible(area, real)) return real;
  throw new ToolError(`${given} is outside the project, or in .git. Use a path relative to ${area.cwd}.`);
}

export interface TextFile extends DecodedText {
  /** The real path, relative to the scope's root. */
  path: string;
  digest: string;
}

export function openTextFile(area: FileScope, given: string): TextFile {
  const real = resolveToolPath(area, given);
  const stat = statSync(real, { throwIfNoEntry: false });
  if (!stat) throw new ToolError(`${given} does not exist. Look for it with glob or list_dir.`);
  if (!stat.isFile()) throw new ToolError(`${given} is not a file. Use list_dir for a folder.`);
  if (stat.size > MAX_FILE_BYTES)
    throw new ToolError(
      `${given} is over ${MAX_FILE_BYTES >> 20} MB. Search it with search_in_file, or use a command.`,
    );
  const bytes = readFileSync(real);
  const decoded = decodeFile(bytes);
  if (!decoded) throw new ToolError(`${given} is binary. Use a command for it.`);
  return { ...decoded, path: relative(area.root, real), digest: sha256(bytes) };
}

/** A file's text as the model sees it, with LF line endings, and with marks in place of secrets. */
export const shownText = ({ text }: TextFile): string =>
  maskForModel(text.toWellFormed().replaceAll('\r\n', '\n'));

export const readTextFile = (area: FileScope, given: string): string => shownText(openTextFile(area, given));

export const statOf = (real: string): Stats | undefined => lstatSync(real, { throwIfNoEntry: false });
