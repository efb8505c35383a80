import { lstatSync, readFileSync } from 'node:fs';
import { relative } from 'node:path';
import ignore from 'ignore';
import type { VerificationInput } from '../../domain/verification/verification.ts';
import type { Change } from '../../workspace/git/changes.ts';
import { diskPath } from '../../workspace/git/paths.ts';
import type { SlotContext } from '../context.ts';

/** Far larger than any source file. Larger files are treated as data and are not read. */
const MAX_TEXT_BYTES = 16 << 20;

/** A file that the work changed. Valid only while the worktree holds exactly the tree being inspected. */
export class ChangedFile {
  readonly path: string;
  readonly kind: Change['kind'];
  /** The path relative to the project folder. Starts with `../` for a file outside the project. */
  readonly local: string;
  readonly size: number;
  private old: Promise<string> | undefined;

  constructor(
    private readonly context: SlotContext,
    readonly change: Change,
    /** True for an added file whose contents are identical to a deleted file's. */
    readonly moved: boolean,
  ) {
    ({ path: this.path, kind: this.kind } = change);
    this.local = relative(`/${context.run.spec.project}`, `/${change.path}`);
    this.size = change.after.mode.startsWith('100')
      ? lstatSync(diskPath(context.slot.worktree.dir, change.path)).size
      : 0;
  }

  /** The file's new text. Empty for a deleted, oversized or symlinked file. */
  text(): string {
    return this.size === 0 || this.size > MAX_TEXT_BYTES
      ? ''
      : readFileSync(diskPath(this.context.slot.worktree.dir, this.path), 'utf8');
  }

  /** The file's text before the change. */
  before(): Promise<string> {
    const { mode, blob } = this.change.before;
    this.old ??= mode.startsWith('100') ? this.textOf(blob) : Promise.resolve('');
    return this.old;
  }

  private async textOf(blob: string): Promise<string> {
    const { git, filters } = this.context.slot.worktree;
    return (await filters.encryptedAmong([this.path])).size > 0
      ? git.run(['cat-file', '--filters', `--path=${this.path}`, blob])
      : this.context.run.git.run(['cat-file', 'blob', blob]);
  }

  /** Keeps the places whose line of text was not in the file before the change. */
  async keepNewLines<Place extends { line: number }>(places: readonly Place[]): Promise<Place[]> {
    if (places.length === 0 || this.moved) return [];
    const lines = this.text().split('\n');
    const old = new Set((await this.before()).split('\n').map((line) => line.trim()));
    return places.filter(({ line }) => !old.has(lines[line - 1]?.trim() ?? ''));
  }
}

export interface GateInput extends SlotContext {
  input: VerificationInput;
  tree: string;
  files: ChangedFile[];
}

export interface GateFinding {
  /**
   * `refuse`: the work cannot land. `review`: it lands only if approved. `flag`: it can land, and the finding
   * is reported.
   */
  effect: 'refuse' | 'review' | 'flag';
  /** Passes through the Temporal server, so it must not include file contents. */
  message: string;
  /** Tells the building agent how to fix the problem. */
  advice?: string;
}

export interface Gate {
  name: string;
  inspect(subject: GateInput): Promise<GateFinding[]>;
}

/**
 * Returns a function that tests a file against .gitignore patterns. A file outside the project is matched by
 * its path in the repository.
 */
export function fileMatcher(
  patterns: readonly string[],
): (file: Pick<ChangedFile, 'local' | 'path'>) => boolean {
  const rules = ignore({ allowRelativePaths: true }).add([...patterns]);
  return ({ local, path }) => rules.ignores(local.startsWith('../') ? path : local);
}
