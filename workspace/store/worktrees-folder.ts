// Many tools refuse or skip a file whose path has a folder that starts with a dot: Express's sendFile answers 404,
// and globs and file watchers leave the file out. So worktrees cannot be under `~/.ralph`.
import { accessSync, constants, lstatSync, mkdirSync, rmdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { UserError } from '../../domain/errors.ts';
import { isWithin } from '../../domain/paths.ts';
import { realPath } from '../paths.ts';
import { digest } from './digest.ts';

/** Unlike /tmp, this folder is on a disk and survives a reboot. Every user can write to it. */
const SHARED_FOLDER = '/var/tmp';

const hasDotFolder = (path: string): boolean => path.includes('/.');

function isWritable(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function chooseFolder(ralphHome: string): string {
  const real = realPath(ralphHome);
  if (!hasDotFolder(real)) return join(hasDotFolder(ralphHome) ? real : ralphHome, 'checkouts');
  const user = realPath(homedir());
  const parent = !hasDotFolder(user) && isWritable(user) ? user : realPath(SHARED_FOLDER);
  return join(parent, `ralph-worktrees-${digest(real, 8)}`);
}

/** The folder for the worktrees of one RALPH_HOME. It is inside RALPH_HOME only if that path has no dot-folder. */
export class WorktreesFolder {
  readonly dir: string;

  constructor(ralphHome: string) {
    this.dir = chooseFolder(ralphHome);
  }

  path(...parts: string[]): string {
    return join(this.dir, ...parts);
  }

  /** Creates an owner-only folder in this folder. */
  create(folder: string): void {
    const isShared = dirname(this.dir) === realPath(SHARED_FOLDER);
    mkdirSync(this.dir, { recursive: true, mode: 0o700 });
    if (isShared && lstatSync(this.dir).uid !== process.getuid?.())
      throw new UserError(
        `${this.dir} belongs to another user, so ralph cannot keep its worktrees there.`,
        'Set RALPH_HOME to a path in which no folder starts with a dot.',
      );
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }

  /** Deletes a folder in this folder if it is empty, and then each empty folder above it, including this one. */
  removeEmpty(folder: string): void {
    if (!isWithin(this.dir, folder)) return;
    try {
      rmdirSync(folder);
    } catch {
      // The folder is in use, or is gone already. In the first case the folders above it are not empty either.
    }
    this.removeEmpty(dirname(folder));
  }
}

/** The name for a worktree of a repository whose folder has this name. Some tools name things after that folder. */
export const worktreeNameFor = (folderName: string): string => folderName.replace(/^\.+/, '') || 'root';
