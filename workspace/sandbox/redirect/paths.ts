import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { isWithin } from '../../../domain/paths.ts';
import { escapeRegExp, shellQuote } from '../../../domain/text.ts';
import { realPath } from '../../paths.ts';
import { untrackedIn } from './checkout.ts';

/** The user's checkout, and the worktree that a command must see in its place. */
export interface Redirection {
  checkout: string;
  work: string;
}

/** An absolute path relative to the checkout, or undefined if the path leads elsewhere. */
export function inCheckout(checkout: string, path: string): string | undefined {
  const inside = isWithin(checkout, resolve(path)) ? path : realPath(path);
  return isWithin(checkout, inside) ? relative(checkout, inside) : undefined;
}

export const BUILD_OUTPUT = /(?:^|\/)(?:dist|build|_build|\.build|target|out)$/;
export const INSTALLED_TOOLS = /(?:^|\/)\.?(?:v?env|tools?|node_modules|site-packages)(?:\/|$)/;

/**
 * Whether a path of the checkout is the project's code or is built from that code. The other paths are the
 * user's own untracked files, such as a virtualenv, which a worktree does not have.
 */
export function isProjectPath(checkout: string, path: string): boolean {
  if (isWithin('.git', path)) return false;
  const untracked = path && untrackedIn(checkout).find((folder) => isWithin(folder, path));
  return !untracked || (BUILD_OUTPUT.test(untracked) && !INSTALLED_TOOLS.test(path.slice(untracked.length)));
}

/** Returns the path that replaces an absolute path, or undefined to keep the path. */
export type PathMap = (path: string) => string | undefined;

/** Maps the project's paths to the worktree. `alsoMap` chooses among the checkout's other paths. */
export function toWorktree({ checkout, work }: Redirection, alsoMap = (_path: string) => false): PathMap {
  return (absolute) => {
    const path = isWithin(work, absolute) ? undefined : inCheckout(checkout, absolute);
    if (path === undefined || isWithin('.git', path)) return undefined;
    if (!isProjectPath(checkout, path) && !alsoMap(path)) return undefined;
    return join(work, path) + (absolute.endsWith('/') ? '/' : '');
  };
}

/** Also maps an untracked path of which the worktree has its own copy, such as `.venv`. */
export function toWorktreeIfPresent(redirection: Redirection): PathMap {
  return toWorktree(redirection, (path) => existsSync(join(redirection.work, path)));
}

const PATH_CHARACTER = '[^\\s:;,\'"`<>|&()$*?={}[\\]\\\\]';

/**
 * Replaces the absolute paths in a text. `quote` prepares a new path for its place, given the text before
 * that place.
 */
export function replacePaths(
  text: string,
  checkout: string,
  map: PathMap,
  quote = (path: string, _before: string) => path,
): string {
  // The checkout's own path may contain spaces, which a shell command may escape.
  const root = escapeRegExp(checkout).replaceAll(' ', '\\\\? ');
  const start = `(?<=^|[\\s:;,'"\`<>|&(=[]|(?:^|[\\s'"])-[A-Za-z]|:-|#!|file://|sqlite:///)`;
  const pattern = new RegExp(`${start}(?:${root}|(?:~|\\$HOME|\\$\\{HOME\\})?/(?!/))${PATH_CHARACTER}*`, 'g');
  return text.replace(pattern, (written, offset: number) => {
    const path = written.replaceAll('\\ ', ' ').replace(/^(?:~|\$HOME|\$\{HOME\})/, () => homedir());
    const mapped = map(path);
    return mapped === undefined ? written : quote(mapped, text.slice(0, offset));
  });
}

/** The quotation mark that is open at the end of this part of a shell command, if any. */
export function openQuote(before: string): string | undefined {
  return /['"]/.exec(before.replace(/\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(['"]).*/gs, '$1'))?.[0];
}

/** Quotes a path for the place in a shell command that follows `before`. */
export function quoteInCommand(path: string, before: string): string {
  const quote = openQuote(before);
  if (quote === undefined) return shellQuote(path);
  return quote === '"' ? path.replace(/[$`"\\]/g, '\\$&') : path.replaceAll("'", `'\\''`);
}

/** Whether a text names one of the project's paths in the checkout. */
export function namesCheckout(text: string, checkout: string): boolean {
  return replacePaths(text, checkout, toWorktree({ checkout, work: '/worktree' })) !== text;
}
