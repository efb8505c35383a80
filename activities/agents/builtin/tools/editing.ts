import { isUtf8 } from 'node:buffer';
import { copyFileSync, lstatSync, rmSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { writeFileSync as writeAtomically } from 'atomically';
import * as z from 'zod';
import { plural } from '../../../../domain/text.ts';
import { makeFolder, readIfPresent } from '../../../../workspace/files.ts';
import { SETTINGS_FILE } from '../../../../workspace/store/checkout.ts';
import { sha256 } from '../../../../workspace/store/digest.ts';
import { readBytes, resolveToolPath } from './files.ts';
import { linesOf } from './reading.ts';
import { applyReplacement, type Replacement, withLineEndsOf } from './replace.ts';
import { path, type ToolContext, ToolError, type ToolOutput, tool } from './tool.ts';

const GONE = 'gone';
const replacement = {
  old_string: z.string().min(1).describe('The text to replace, exactly, without line numbers'),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
};

const notUtf8 = (path: string): string =>
  `${path} is not UTF-8, so that would damage it. Change it with a command, such as sed.`;

const statOf = (real: string) => lstatSync(real, { throwIfNoEntry: false });

/**
 * Writes a file's new contents, or deletes the file if they are null. The expected digest is recorded first,
 * so that a retry after a crash can see whether the change was made.
 */
function applyChange(
  ctx: ToolContext,
  real: string,
  plan: () => { contents: string | null; output: string },
): ToolOutput {
  const { conversation, spec, call, index } = ctx;
  if (basename(real).toLowerCase() === SETTINGS_FILE)
    throw new ToolError(
      `${SETTINGS_FILE} says what you may do, so only a person may change it. Tell the user what it should contain.`,
    );
  const currentDigest = (): string =>
    statOf(real) ? (statOf(real)?.isFile() ? sha256(readIfPresent(real) ?? '') : '') : GONE;
  if (call.begun?.output && call.begun.digest === currentDigest())
    return { output: call.begun.output, effect: 'edited' };

  const { contents, output } = plan();
  if (spec.dryRun) return { output: `This is a dry run, so nothing is changed. Otherwise: ${output}` };
  conversation.add({
    type: 'begun',
    call: index,
    digest: contents === null ? GONE : sha256(contents),
    output,
  });
  if (contents === null) rmSync(real);
  else writeAtomically(real, contents, { fsync: false });
  return { output, effect: 'edited' };
}

/**
 * Backs up a file before it is overwritten or deleted in the user's own folder, where there may be no other
 * copy.
 */
function keepCopy({ spec, at, index }: ToolContext, real: string): void {
  if (!spec.attended || spec.dryRun || !statOf(real)?.isFile()) return;
  const folder = join(dirname(spec.files.transcript), 'replaced', `${at}-${index}`);
  makeFolder(folder);
  copyFileSync(real, join(folder, basename(real)));
}

function edit(ctx: ToolContext, path: string, edits: readonly Replacement[]): ToolOutput {
  return applyChange(ctx, resolveToolPath(ctx.area, path), () => {
    const bytes = readBytes(ctx.area, path);
    if (!isUtf8(bytes)) throw new ToolError(notUtf8(path));
    const contents = edits.reduce((text, one, index) => {
      try {
        return applyReplacement(text, one);
      } catch (error) {
        if (edits.length === 1 || !(error instanceof ToolError)) throw error;
        throw new ToolError(`No edit was made, because of edit ${index + 1}: ${error.message}`);
      }
    }, bytes.toString());
    return { contents, output: `Made ${plural(edits.length, 'edit')} in ${path}.` };
  });
}

export const edit_file = tool(
  'Replaces a piece of text that occurs once in a file.',
  { path, ...replacement },
  ({ path, ...one }, ctx) => edit(ctx, path, [one]),
);

export const edit_file_multi = tool(
  'Makes several replacements like edit_file in one file, in order. If one fails, none is made.',
  { path, edits: z.array(z.object(replacement)).min(1).max(200) },
  ({ path, edits }, ctx) => edit(ctx, path, edits),
);

export const write_file = tool(
  'Creates a file and its folders, or overwrites an existing file.',
  { path, content: z.string() },
  ({ path, content }, ctx) => {
    const real = resolveToolPath(ctx.area, path);
    return applyChange(ctx, real, () => {
      if (statOf(real)?.isFile() === false) throw new ToolError(`${path} is not a file. Give a file's path.`);
      const before = readIfPresent(real)?.toString() ?? '';
      if (content.includes('\uFFFD') && !isUtf8(readIfPresent(real) ?? Buffer.alloc(0)))
        throw new ToolError(notUtf8(path));
      keepCopy(ctx, real);
      const bom = before.startsWith('\uFEFF') && !content.startsWith('\uFEFF') ? '\uFEFF' : '';
      return {
        contents: bom + withLineEndsOf(before, content),
        output: `Wrote ${plural(linesOf(content).length, 'line')} to ${path}.`,
      };
    });
  },
);

export const delete_file = tool('Deletes one file.', { path }, ({ path }, ctx) => {
  // Delete a symlink itself, not its target.
  const full = resolve(ctx.area.cwd, path);
  const real =
    statOf(full)?.isSymbolicLink() && basename(full).toLowerCase() !== '.git'
      ? join(resolveToolPath(ctx.area, dirname(full)), basename(full))
      : resolveToolPath(ctx.area, path);
  return applyChange(ctx, real, () => {
    if (statOf(real)?.isDirectory() !== false)
      throw new ToolError(`${path} is not a file. Look at its folder with list_dir.`);
    keepCopy(ctx, real);
    return { contents: null, output: `Deleted ${path}.` };
  });
});
