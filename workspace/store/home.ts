import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { codeOf, messageOf, UserError } from '../../domain/errors.ts';
import { WorktreesFolder } from './worktrees-folder.ts';

/** `RALPH_HOME`: the engine's data, the signing key, the user's settings and the records of each checkout. */
export class Home {
  readonly dir: string;
  readonly worktrees: WorktreesFolder;

  constructor(env: NodeJS.ProcessEnv = process.env) {
    this.dir = resolve(env.RALPH_HOME || join(homedir(), '.ralph'));
    this.worktrees = new WorktreesFolder(this.dir);
  }

  /** The folders in which ralph keeps its own files. They may be on different disks. */
  get disks(): string[] {
    return [this.dir, this.worktrees.dir];
  }

  path(...parts: string[]): string {
    return join(this.dir, ...parts);
  }

  create(): void {
    try {
      mkdirSync(this.dir, { recursive: true, mode: 0o700 });
      chmodSync(this.dir, 0o700);
    } catch (error) {
      throw new UserError(
        `Cannot create ralph's home: ${messageOf(error)}`,
        'Set RALPH_HOME to a folder of your own.',
      );
    }
  }

  signingKey(): Buffer {
    const file = this.path('signing.key');
    if (!existsSync(file)) {
      this.create();
      // A hard link fails if the file exists, so two commands that race both read the same complete key.
      const draft = `${file}.${process.pid}`;
      writeFileSync(draft, randomBytes(32), { mode: 0o600, flush: true });
      try {
        linkSync(draft, file);
      } catch (error) {
        if (codeOf(error) !== 'EEXIST') throw error;
      } finally {
        rmSync(draft);
      }
    }
    return readFileSync(file);
  }
}
