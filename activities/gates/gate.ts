import { lstatSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import ignore from 'ignore';
import type { AttemptInput } from '../../domain/attempt/attempt.ts';
import type { Change } from '../../workspace/git/changes.ts';
import type { SlotContext } from '../context.ts';

/** Far above any source file. A larger one is treated as data, and not read. */
const MAX_TEXT_BYTES = 16 << 20;

/** A changed file, while the worktree holds exactly the tree that is being judged. */
export class ChangedFile {
  readonly path: string;
  readonly kind: Change['kind'];
  /** From the project's folder; it begins with `../` for a file outside it. */
  readonly local: string;
  readonly size: number;
  private old: Promise<string> | undefined;

  constructor(
    private readonly context: SlotContext,
    readonly change: Change,
    /** It is an added file with the very contents of a deleted one. */
    readonly moved: boolean,
  ) {
    ({ path: this.path, kind: this.kind } = change);
    this.local = relative(`/${context.run.spec.project}`, `/${change.path}`);
    this.size = change.after.mode.startsWith('100')
      ? lstatSync(join(context.slot.worktree.dir, change.path)).size
      : 0;
  }

  /** Empty for a deleted file or a link. */
  text(): string {
    return this.size === 0 || this.size > MAX_TEXT_BYTES
      ? ''
      : readFileSync(join(this.context.slot.worktree.dir, this.path), 'utf8');
  }

  before(): Promise<string> {
    const { mode, blob } = this.change.before;
    this.old ??= mode.startsWith('100')
      ? this.context.run.git.run(['cat-file', 'blob', blob])
      : Promise.resolve('');
    return this.old;
  }

  /** Those of these places whose line the file did not have before. */
  async newAmong<Place extends { line: number }>(places: readonly Place[]): Promise<Place[]> {
    if (places.length === 0 || this.moved) return [];
    const lines = this.text().split('\n');
    const old = new Set((await this.before()).split('\n').map((line) => line.trim()));
    return places.filter(({ line }) => !old.has(lines[line - 1]?.trim() ?? ''));
  }
}

export interface GateInput extends SlotContext {
  input: AttemptInput;
  tree: string;
  files: ChangedFile[];
}

export interface GateFinding {
  /** `refuse`: the work cannot land. `review`: only if it is approved. `flag`: it is pointed out. */
  effect: 'refuse' | 'review' | 'flag';
  /** It travels through the server, so it holds no file's contents. */
  message: string;
  /** For the builder. */
  advice?: string;
}

export interface Gate {
  name: string;
  inspect(subject: GateInput): Promise<GateFinding[]>;
}

/** Whether a file is among these .gitignore patterns. One outside the project goes by its path in the repository. */
export function matcher(patterns: readonly string[]): (file: ChangedFile) => boolean {
  const rules = ignore({ allowRelativePaths: true }).add([...patterns]);
  return ({ local, path }) => rules.ignores(local.startsWith('../') ? path : local);
}
